/* Who runs next, and that everybody does. A fiber that starves hangs its test. */
#include "runtime/sched/fibers.h"

#include <string.h>

static char trace[16];

static void *take_turns(void *letter)
{
    for (int turn = 0; turn < 3; turn++) {
        strncat(trace, letter, 1);
        clf_yield();
    }
    return NULL;
}

FIBER_TEST_ON(yielders_take_turns_in_order, 1)
{
    static char letters[] = "abc";
    for (unsigned migratable = 0; migratable < 8; migratable++) {
        clf_group group = {0};
        trace[0] = '\0';
        for (unsigned i = 0; i < 3; i++)
            spawn_into(&group, take_turns, letters + i,
                       migratable >> i & 1 ? CLF_SPAWN_MIGRATABLE : 0);
        REQUIRE(!trace[0]);
        clf_yield();
        REQUIRE(strcmp(trace, "abc") == 0);
        join_group(&group);
        REQUIRE(strcmp(trace, "abcabcabc") == 0);
    }
}

static void *yield_to_children(void *count)
{
    atomic_uint ran = 0;
    for (uintptr_t i = 0; i < (uintptr_t)count; i++)
        clf_detach(spawn(count_one, &ran));
    clf_yield();
    REQUIRE(ran == (uintptr_t)count);
    return NULL;
}

FIBER_TEST_ON(a_yield_lets_every_runnable_fiber_go_first, 1)
{
    yield_to_children(NUMBER(200));
    for (unsigned count = 1; count <= 63; count++)
        join(spawn(yield_to_children, NUMBER(count)));
}

static void *yield_to_a_large_brood(void *arg)
{
    atomic_uint ran = 0;
    for (int i = 0; i < 200; i++)
        clf_detach(spawn(count_one, &ran));
    for (unsigned yields = 1; yields <= 4; yields++) {
        clf_yield();
        REQUIRE(ran == (yields * 63 < 200 ? yields * 63 : 200));
    }
    return arg;
}

FIBER_TEST_ON(but_a_new_tree_goes_first_only_in_batches, 1)
{
    join(spawn(yield_to_a_large_brood, NULL));
}

static void *spawn_and_join_until_cancelled(void *arg)
{
    while (!clf_cancelled()) {
        clf_shield_begin();
        join(spawn(identity, NULL));
        clf_shield_end();
    }
    return arg;
}

static void *respawn_until_cancelled(void *group)
{
    if (!clf_cancelled())
        spawn_into(group, respawn_until_cancelled, group, 0);
    return NULL;
}

static void make_progress_beside(clf_fn *hog, uint32_t flags)
{
    clf_group hogs = {0};
    unsigned workers = clf_worker_count(NULL);
    for (unsigned i = 0; i < 2 * workers; i++)
        clf_detach(spawn_with(hog, &hogs,
                              (clf_spawn_options){.group = &hogs,
                                                  .flags = CLF_SPAWN_ON_WORKER | flags,
                                                  .worker = i % workers}));
    REQUIRE(clf_sleep(SOON) == 0);
    REQUIRE(join(spawn(identity, &hogs)) == &hogs);
    REQUIRE(join(spawn_on(workers - 1, identity, &hogs)) == &hogs);
    REQUIRE(clf_group_join(&hogs, SOON) == -ETIMEDOUT);
}

FIBER_TEST(yielders_starve_neither_timers_nor_new_fibers)
{
    make_progress_beside(yield_until_cancelled, 0);
    make_progress_beside(yield_until_cancelled, CLF_SPAWN_MIGRATABLE);
}

static clf_deadline alarm_time;
static int slices_after_alarm;

static void *run_long_slices(void *unused)
{
    for (; !clf_cancelled(); clf_yield()) {
        clf_deadline end = clf_after(CLF_MILLISECOND);
        while (clf_after(0).nanoseconds < end.nanoseconds)
            continue;
        slices_after_alarm += end.nanoseconds > alarm_time.nanoseconds + CLF_MILLISECOND;
    }
    return unused;
}

static void *sleep_beside_long_slices(void *unused)
{
    clf_fiber *hog = spawn(run_long_slices, NULL);
    alarm_time = clf_after(CLF_MILLISECOND);
    REQUIRE(clf_sleep(alarm_time) == 0 && slices_after_alarm <= 4);
    cancel_and_join(hog);
    return unused;
}

TEST(a_workers_first_timer_is_not_left_for_many_long_slices)
{
    assert_int_equal(clf_run(sleep_beside_long_slices, NULL, NULL, &(clf_options){.workers = 1}),
                     0);
}

FIBER_TEST(nor_do_endless_spawners)
{
    make_progress_beside(spawn_and_join_until_cancelled, 0);
    make_progress_beside(respawn_until_cancelled, 0);
}

TEST(yielders_do_not_starve_a_plain_threads_fibers)
{
    clf_runtime *runtime = start(1);
    clf_fiber *yielder = spawn(yield_until_cancelled, NULL);
    for (unsigned i = 0; i < 10; i++)
        assert_ptr_equal(join(spawn(identity, NUMBER(i))), NUMBER(i));
    cancel_and_join(yielder);
    stop(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(yielders_take_turns_in_order),
        cmocka_unit_test(a_yield_lets_every_runnable_fiber_go_first),
        cmocka_unit_test(but_a_new_tree_goes_first_only_in_batches),
        cmocka_unit_test(yielders_starve_neither_timers_nor_new_fibers),
        cmocka_unit_test(a_workers_first_timer_is_not_left_for_many_long_slices),
        cmocka_unit_test(nor_do_endless_spawners),
        cmocka_unit_test(yielders_do_not_starve_a_plain_threads_fibers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
