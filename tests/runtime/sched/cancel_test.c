/* Cancellation, and shields against it. */
#include "runtime/sched/fibers.h"

FIBER_TEST(a_cancel_ends_the_present_wait)
{
    for (uint32_t flags = 0; flags <= CLF_SPAWN_MIGRATABLE; flags++)
        cancel_and_join(
            once_parked(spawn_with(await_cancel, NULL, (clf_spawn_options){.flags = flags})));
    REQUIRE(!clf_cancelled());
}

FIBER_TEST(a_fiber_cancelled_before_it_starts_still_runs)
{
    for (unsigned i = 1; i < 200; i++) {
        clf_fiber *fiber = spawn(await_cancel, NUMBER(i));
        REQUIRE(clf_cancel(fiber) == 0 && join(fiber) == NUMBER(i));
    }
}

FIBER_TEST(cancellation_is_sticky_even_where_no_wait_is_needed)
{
    clf_group empty = {0};
    clf_fiber *ended = spawn(identity, NULL);
    join(clf_retain(ended));
    REQUIRE(clf_cancel(clf_self()) == 0);
    for (int round = 0; round < 2; round++) {
        REQUIRE(clf_cancelled());
        REQUIRE(clf_sleep(CLF_FOREVER) == -ECANCELED && clf_sleep(CLF_NO_WAIT) == -ECANCELED);
        REQUIRE(clf_join(ended, NULL, CLF_FOREVER) == -ECANCELED);
        REQUIRE(clf_group_wait(&empty, CLF_FOREVER) == -ECANCELED);
        clf_yield();
    }
    clf_release(ended);
}

static void *require_not_cancelled(void *arg)
{
    REQUIRE(!clf_cancelled());
    return arg;
}

FIBER_TEST(shields_nest)
{
    clf_cancel(clf_self());
    clf_fiber *child = spawn(require_not_cancelled, NULL);
    clf_shield_begin();
    clf_shield_begin();
    REQUIRE(!clf_cancelled() && clf_sleep(SOON) == 0);
    clf_shield_end();
    REQUIRE(!clf_cancelled());
    join(child);
    clf_shield_end();
    REQUIRE(clf_cancelled() && clf_sleep(CLF_FOREVER) == -ECANCELED);
}

static void *wait_under_a_shield(void *gate)
{
    clf_shield_begin();
    await_future(gate);
    clf_shield_end();
    return await_cancel(NULL);
}

FIBER_TEST(a_cancel_waits_for_the_shield_to_end)
{
    clf_future gate = {0};
    clf_fiber *fiber = once_parked(spawn(wait_under_a_shield, &gate));
    clf_cancel(fiber);
    REQUIRE(clf_join(fiber, NULL, SOON) == -ETIMEDOUT);
    clf_future_set(&gate, NULL);
    join(fiber);
}

static void *join_in_vain(void *fiber)
{
    REQUIRE(clf_join(fiber, NULL, CLF_FOREVER) == -ECANCELED);
    return NULL;
}

FIBER_TEST(a_cancelled_join_leaves_its_target_alone)
{
    clf_future gate = {0};
    clf_fiber *target = spawn(await_future, &gate);
    cancel_and_join(once_parked(spawn(join_in_vain, target)));
    clf_future_set(&gate, &gate);
    REQUIRE(join(target) == &gate);
}

static void *cancel_and_release(void *fiber)
{
    REQUIRE(clf_cancel(fiber) == 0);
    clf_release(fiber);
    return NULL;
}

FIBER_TEST(a_cancel_may_race_a_join_and_reaches_no_later_fiber)
{
    for (unsigned i = 0; i < 200; i++) {
        clf_fiber *fiber = spawn(identity, NUMBER(i));
        clf_fiber *canceller =
            spawn_on(i % clf_worker_count(NULL), cancel_and_release, clf_retain(fiber));
        REQUIRE(join(fiber) == NUMBER(i));
        join(spawn(require_not_cancelled, NULL));
        join(canceller);
    }
}

TEST(a_plain_thread_cancels_but_is_never_cancelled)
{
    clf_runtime *runtime = start(2);
    cancel_and_join(once_parked(spawn(await_cancel, NULL)));
    clf_shield_begin();
    clf_shield_end();
    assert_false(clf_cancelled());
    stop(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancel_ends_the_present_wait),
        cmocka_unit_test(a_fiber_cancelled_before_it_starts_still_runs),
        cmocka_unit_test(cancellation_is_sticky_even_where_no_wait_is_needed),
        cmocka_unit_test(shields_nest),
        cmocka_unit_test(a_cancel_waits_for_the_shield_to_end),
        cmocka_unit_test(a_cancelled_join_leaves_its_target_alone),
        cmocka_unit_test(a_cancel_may_race_a_join_and_reaches_no_later_fiber),
        cmocka_unit_test(a_plain_thread_cancels_but_is_never_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
