/* Groups of fibers. */
#include "runtime/sched/fibers.h"

static void *sleep_and_count(void *counter)
{
    REQUIRE(clf_sleep(SOON) == 0);
    return count_one(counter);
}

FIBER_TEST(a_group_waits_for_all_and_can_be_used_again)
{
    clf_group group = {0};
    atomic_uint ended = 0;
    REQUIRE(clf_group_wait(&group, CLF_NO_WAIT) == 0);
    for (unsigned round = 1; round <= 3; round++) {
        for (int i = 0; i < 50; i++)
            spawn_into(&group, sleep_and_count, &ended, 0);
        REQUIRE((round % 2 ? clf_group_wait : clf_group_join)(&group, CLF_FOREVER) == 0);
        REQUIRE(ended == 50 * round);
    }
}

FIBER_TEST(a_wait_that_times_out_cancels_nobody)
{
    clf_group group = {0};
    clf_future gate = {0};
    clf_fiber *member = spawn_with(await_future, &gate, (clf_spawn_options){.group = &group});
    REQUIRE(clf_group_wait(&group, CLF_NO_WAIT) == -ETIMEDOUT);
    REQUIRE(clf_group_wait(&group, SOON) == -ETIMEDOUT);
    clf_future_set(&gate, &gate);
    join_group(&group);
    REQUIRE(join(member) == &gate);
}

FIBER_TEST(a_cancel_reaches_present_and_later_members_only)
{
    clf_group group = {0};
    clf_future gate = {0};
    clf_fiber *outsider = spawn(await_future, &gate);
    for (uint32_t i = 0; i < 20; i++)
        spawn_into(&group, await_cancel, NULL, i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
    clf_yield();
    clf_group_cancel(&group);
    join_group(&group);
    spawn_into(&group, await_cancel, NULL, 0);
    join_group(&group);
    clf_future_set(&gate, NULL);
    join(outsider);
}

static void *clean_up_slowly(void *counter)
{
    await_cancel(NULL);
    clf_shield_begin();
    sleep_and_count(counter);
    clf_shield_end();
    return NULL;
}

static void join_stragglers(clf_deadline deadline, int expected)
{
    clf_group group = {0};
    atomic_uint cleaned = 0;
    for (int i = 0; i < 10; i++)
        spawn_into(&group, clean_up_slowly, &cleaned, 0);
    REQUIRE(clf_group_join(&group, deadline) == expected && cleaned == 10);
}

static void *join_until_cancelled(void *arg)
{
    join_stragglers(CLF_FOREVER, -ECANCELED);
    REQUIRE(clf_cancelled());
    return arg;
}

FIBER_TEST(no_fiber_outlives_a_join_that_gives_up)
{
    join_stragglers(CLF_NO_WAIT, -ETIMEDOUT);
    join_stragglers(SOON, -ETIMEDOUT);
    cancel_and_join(once_parked(spawn(join_until_cancelled, NULL)));
}

TEST(a_plain_thread_joins_a_group)
{
    clf_runtime *runtime = start(2);
    join_stragglers(SOON, -ETIMEDOUT);
    stop(runtime);
}

static void *wait_for_own_group(void *group)
{
    REQUIRE(clf_group_wait(group, CLF_FOREVER) == -EDEADLK);
    REQUIRE(clf_group_join(group, CLF_FOREVER) == -EDEADLK && !clf_cancelled());
    return NULL;
}

FIBER_TEST(a_member_cannot_wait_for_its_group)
{
    clf_group group = {0};
    spawn_into(&group, wait_for_own_group, &group, 0);
    join_group(&group);
}

/* The waiter polls from another thread, to catch the fiber halfway through its end. */
TEST(a_fiber_leaves_its_group_and_becomes_joinable_at_once)
{
    clf_runtime *runtime = start(1);
    clf_deadline end = clf_after(300 * CLF_MILLISECOND);
    while (clf_after(0).nanoseconds < end.nanoseconds) {
        clf_group group = {0};
        clf_fiber *fiber = spawn_with(identity, NULL, (clf_spawn_options){.group = &group});
        for (unsigned i = 1; clf_group_wait(&group, i % 4096 ? CLF_NO_WAIT : CLF_FOREVER); i++)
            continue;
        assert_int_equal(clf_join(fiber, NULL, CLF_NO_WAIT), 0);
    }
    stop(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_waits_for_all_and_can_be_used_again),
        cmocka_unit_test(a_wait_that_times_out_cancels_nobody),
        cmocka_unit_test(a_cancel_reaches_present_and_later_members_only),
        cmocka_unit_test(no_fiber_outlives_a_join_that_gives_up),
        cmocka_unit_test(a_plain_thread_joins_a_group),
        cmocka_unit_test(a_member_cannot_wait_for_its_group),
        cmocka_unit_test(a_fiber_leaves_its_group_and_becomes_joinable_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
