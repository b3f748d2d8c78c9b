#include "runtime/sched/parked.h"

#include "runtime/sched/fibers.h"

#include <unistd.h>

static clf_group group;
static clf_future gate;
static atomic_size_t started, ended;

/* One system call, since there are a million to check: the kernel reads a path from there. */
static bool is_guard(uintptr_t address)
{
    return access((const char *)address, F_OK) != 0 && errno == EFAULT;
}

static void *park(void *arg)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    started++;
    REQUIRE(clf_future_get(&gate, NULL, clf_after(3600 * CLF_SECOND)) == 0);
    REQUIRE(is_guard(frame - CLF_STACK_SIZE_DEFAULT - CLF_STACK_GUARD_SIZE / 2));
    if (ended++ % 1000 == 0)
        REQUIRE(!is_guard(frame - CLF_STACK_SIZE_DEFAULT + 4096));
    return arg;
}

size_t parked_spawn(size_t wanted, int *error)
{
    size_t count = 0;
    gate = (clf_future){0};
    started = ended = 0;
    *error = 0;
    while (count < wanted &&
           !(*error = clf_spawn(NULL, park, NULL, &(clf_spawn_options){.group = &group})))
        count++;
    while (started < count)
        clf_sleep(SOON);
    return count;
}

void parked_finish(void)
{
    REQUIRE(ended == 0 && clf_future_set(&gate, NULL) == 0);
    join_group(&group);
    REQUIRE(ended == started);
}
