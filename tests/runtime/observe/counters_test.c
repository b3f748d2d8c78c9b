/* The scheduler's counters. */
#include "runtime/observe/suites.h"
#include "runtime/sched/fibers.h"

static clf_counters read_counters(clf_runtime *runtime)
{
    clf_counters counters;
    REQUIRE(clf_counters_read(runtime, &counters) == 0);
    return counters;
}

static void *sleep_for_an_hour(void *arg)
{
    REQUIRE(clf_sleep(clf_after(3600 * CLF_SECOND)) == -ECANCELED);
    return arg;
}

FIBER_TEST_ON(each_fiber_is_counted_in_its_state, 1)
{
    clf_fiber *timed = spawn(sleep_for_an_hour, NULL), *untimed = spawn(await_cancel, NULL);
    join(spawn(identity, NULL));
    clf_fiber *queued = spawn(identity, NULL);
    clf_counters now = read_counters(NULL);
    REQUIRE(now.spawned == 5 && now.ended == 1 && now.workers == 1 && now.sleeping_workers == 0);
    REQUIRE(now.running == 1 && now.runnable == 1 && now.parked == 2 && now.timers == 1);
    REQUIRE(now.switches == 4 && now.steals == 0);
    join(queued);
    cancel_and_join(timed);
    cancel_and_join(untimed);
    now = read_counters(NULL);
    REQUIRE(now.ended == 4 && now.runnable == 0 && now.parked == 0 && now.timers == 0);
}

static void *nap(void *arg)
{
    REQUIRE(clf_sleep(SOON) == 0);
    return arg;
}

FIBER_TEST_ON(an_overdue_sleeper_is_runnable, 1)
{
    clf_fiber *fiber = spawn(nap, NULL);
    clf_yield();
    while (read_counters(NULL).parked == 1) /* its timer cannot fire meanwhile */
        continue;
    join(fiber);
}

FIBER_TEST_ON(a_steal_and_a_sleep_are_counted, 2)
{
    while (read_counters(NULL).sleeps == 0)
        continue;
    atomic_uint done = 0;
    clf_fiber *fiber = spawn(count_one, &done);
    while (!done) /* so only a thief can run it */
        continue;
    REQUIRE(read_counters(NULL).steals == 1);
    join(fiber);
}

TEST(runtimes_are_counted_apart)
{
    clf_counters counters;
    assert_int_equal(clf_counters_read(NULL, &counters), -ESRCH);
    clf_runtime *busy = start(1);
    clf_fiber *fiber = once_parked(spawn(await_cancel, NULL));
    assert_int_equal(read_counters(NULL).parked, 1);
    clf_runtime *idle = start(2);
    assert_int_equal(clf_counters_read(NULL, &counters), -ESRCH);
    assert_int_equal(clf_counters_read(idle, NULL), -EINVAL);
    assert_int_equal(read_counters(idle).parked, 0);

    uint64_t shorter[2] = {7, 7}, longer[sizeof counters / 8 + 1];
    longer[COUNT_OF(longer) - 1] = 7;
    assert_int_equal(clf_counters_read_sized(busy, (void *)shorter, sizeof *shorter), 0);
    assert_int_equal(clf_counters_read_sized(busy, (void *)longer, sizeof longer), 0);
    assert_true(shorter[0] == 1 && shorter[1] == 7 && longer[COUNT_OF(longer) - 1] == 0);
    cancel_and_join(fiber);
    stop(busy);
    stop(idle);
}

int run_counters_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fiber_is_counted_in_its_state),
        cmocka_unit_test(an_overdue_sleeper_is_runnable),
        cmocka_unit_test(a_steal_and_a_sleep_are_counted),
        cmocka_unit_test(runtimes_are_counted_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
