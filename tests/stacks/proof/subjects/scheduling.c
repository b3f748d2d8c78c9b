/* For subjects that run the scheduler: what keeps its work short and the same in every run. */
#include "subject.h"

#include <stdatomic.h>
#include <time.h>

/* Far ahead of the kernel's clock, so that no futex times out. */
static _Atomic int64_t pretended_time = INT64_C(1) << 60;

/* Time passes only as it is read, by enough that an idle worker tries to steal only once. With the
 * real clock, stepping is so slow that idle workers would trim their caches, and the vDSO would
 * retry for ever because a tick came between its reads. */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    (void)clock_id;
    int64_t now = atomic_fetch_add(&pretended_time, CLF_MILLISECOND / 10);
    *tp = (struct timespec){now / CLF_SECOND, now % CLF_SECOND};
    return 0;
}

__attribute__((visibility("default"))) time_t time(time_t *timer)
{
    REQUIRE(!timer);
    return pretended_time / CLF_SECOND;
}

void subject_let_time_pass(int64_t nanoseconds)
{
    pretended_time += nanoseconds;
}

static void *never_run(clf_coro *self, void *value)
{
    (void)self;
    return value;
}

/* Takes stacks and gives them back, with no switch, so that the pool has some at hand. */
void subject_fill_the_pool(void)
{
    clf_coro *coros[6];
    for (size_t i = 0; i < sizeof coros / sizeof coros[0]; i++)
        REQUIRE(clf_coro_create(&coros[i], never_run, NULL) == 0);
    for (size_t i = 0; i < sizeof coros / sizeof coros[0]; i++)
        clf_coro_destroy(coros[i]);
}
