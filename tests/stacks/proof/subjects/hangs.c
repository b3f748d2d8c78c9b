/* Planted hangs that the tracer must catch, and a delay that it must not take for one. $HANG names
 * the one to play. */
#include "subject.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static atomic_bool is_done, is_scene_over;

/* As after a lost wake-up, both workers go to sleep. */
static void *wait_for_ever(void *unused)
{
    static clf_semaphore never_released;
    clf_semaphore_acquire(&never_released, CLF_FOREVER);
    return unused;
}

PROOF_FRAME static void spin_until_done(void)
{
    while (!is_done)
        continue;
}

/* For longer than the tracer takes to confirm a hang, and then until the stepped thread has ended
 * its scene, in which it has no steps left. */
static void *compute(void *unused)
{
    for (struct timespec used = {0}; used.tv_sec < 2;)
        REQUIRE(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0);
    is_done = true;
    while (!is_scene_over)
        continue;
    return unused;
}

PROOF_FRAME static void *return_at_once(clf_coro *self, void *value)
{
    (void)self;
    proof_expect("return_at_once *" ROOT);
    return value;
}

int main(void)
{
    proof_run();
    const char *hang = getenv("HANG");
    REQUIRE(hang);
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, return_at_once, NULL) == 0);
    if (strcmp(hang, "deadlock") == 0)
        clf_run(wait_for_ever, NULL, NULL, &(clf_options){.workers = 2});
    if (strcmp(hang, "full_speed_loop") == 0)
        spin_until_done();
    if (strcmp(hang, "none") == 0)
        REQUIRE(pthread_create(&(pthread_t){0}, NULL, compute, NULL) == 0);

    proof_step();
    spin_until_done();           /* the stepped loop, unless another thread ends it */
    clf_coro_resume(coro, NULL); /* no proof passes without a switch */
    proof_run();
    is_scene_over = true;
    clf_coro_destroy(coro);
    return 0;
}
