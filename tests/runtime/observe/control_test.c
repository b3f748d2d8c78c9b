/* The process's side of control from outside, with this thread in the command's place.
 * tests/profiler/control has the real command. */
#include "observe/control/control.h"
#include "runtime/observe/suites.h"
#include "runtime/sched/fibers.h"
#include "sched/errand.h"
#include "sched/worker.h"

#include <stdio.h>
#include <unistd.h>

static struct clf_control_slot *const slot = &clf__control_block.slots[CLF_CONTROL_WAITS];

#define AWAIT(condition) \
    while (!(condition)) \
    usleep(500)

static void ask(uint32_t argument)
{
    slot->argument = argument;
    slot->asked = 1;
    clf__errand.rung = 1;
}

/* It asks again whenever an offer has expired, as it may on a slow machine. */
static int take_lease(uint32_t argument)
{
    for (uint8_t failures = slot->failures;;) {
        for (; slot->state != CLF_LEASE_OFFERED; usleep(500))
            ask(argument);
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", (int)slot->fd);
        int lease = open(path, O_RDWR | O_CLOEXEC);
        clf__lease_lock(lease, CLF_LEASE_WANTED, F_WRLCK);
        AWAIT(slot->state == CLF_LEASE_ON || slot->state == CLF_LEASE_OFF);
        if (slot->state == CLF_LEASE_ON || slot->failures != failures)
            return lease;
        close(lease);
    }
}

static void a_worker_that_is_never_idle_serves_a_lease(void **state)
{
    (void)state;
    clf_runtime *runtime = start(1);
    clf_fiber *busy =
        spawn_with(yield_until_cancelled, NULL, (clf_spawn_options){.runtime = runtime});
    int lease = take_lease(0);
    assert_true(CLF_IS_OBSERVED(CLF_TURN_EVENTS));
    assert_true(clf__lease_is_locked(lease, CLF_LEASE_SERVED));
    clf__lease_lock(lease, CLF_LEASE_WANTED, F_UNLCK);
    AWAIT(clf__errand.due == CLF_NEVER);
    assert_false(CLF_IS_OBSERVED(CLF_TURN_EVENTS));
    assert_false(clf__lease_is_locked(lease, CLF_LEASE_SERVED));
    assert_true(fcntl(lease, F_GET_SEALS) & F_SEAL_GROW);
    assert_true(lseek(lease, 0, SEEK_END) > 0);
    close(lease);

    close(take_lease(UINT32_MAX));
    assert_int_equal(slot->error, EINVAL);
    assert_false(CLF_IS_OBSERVED(CLF_TURN_EVENTS));
    cancel_and_join(busy);
    stop(runtime);
}

static void an_offer_that_nobody_takes_expires(void **state)
{
    (void)state;
    uint64_t inode = slot->inode;
    ask(0);
    clf_runtime *runtime = start(2);
    AWAIT(clf__errand.due == CLF_NEVER);
    assert_true(slot->inode != inode);
    assert_int_equal(slot->state, CLF_LEASE_OFF);
    assert_int_equal(fcntl((int)slot->fd, F_GETFD), -1);
    stop(runtime);
}

static void *is_held(void *arg)
{
    (void)arg;
    return NUMBER(clf__errand.held != NULL);
}

static void a_held_worker_runs_no_fiber_and_frees_itself(void **state)
{
    (void)state;
    clf_runtime *runtime = start(1);
    AWAIT(runtime->workers[0].sleep == CLF_ASLEEP);
    clf__errand.held = &runtime->workers[0];
    assert_null(join(spawn_with(is_held, NULL, (clf_spawn_options){.runtime = runtime})));
    stop(runtime);
}

int run_control_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_that_is_never_idle_serves_a_lease),
        cmocka_unit_test(an_offer_that_nobody_takes_expires),
        cmocka_unit_test(a_held_worker_runs_no_fiber_and_frees_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
