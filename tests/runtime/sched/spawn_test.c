/* Running, spawning and joining, and the life of a handle. */
#include "runtime/sched/fibers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *describe_first_fiber(void *thread)
{
    REQUIRE(gettid() == *(pid_t *)thread && clf_worker_index() == 0);
    REQUIRE(clf_self() && clf_worker_count(clf_runtime_self()) == clf_worker_count(NULL));
    return NUMBER(clf_worker_count(NULL));
}

TEST(run_makes_its_caller_worker_zero)
{
    pid_t thread = gettid();
    for (unsigned workers = 1; workers <= 4; workers++)
        assert_ptr_equal(run_on(workers, describe_first_fiber, &thread), NUMBER(workers));
    assert_null(clf_self());
    assert_null(clf_runtime_self());
    assert_int_equal(clf_worker_index(), -1);
    assert_int_equal(clf_worker_count(NULL), 0);
    assert_int_equal(clf_run(identity, NULL, NULL, NULL), 0);
}

static void *leave_a_descendant(void *generations)
{
    REQUIRE(clf_sleep(SOON) == 0);
    if (++*(int *)generations < 5)
        REQUIRE(clf_spawn(NULL, leave_a_descendant, generations, NULL) == 0);
    return NULL;
}

TEST(run_waits_for_detached_descendants)
{
    for (unsigned workers = 1; workers <= 4; workers *= 2) {
        int generations = 0;
        run_on(workers, leave_a_descendant, &generations);
        assert_int_equal(generations, 5);
    }
}

FIBER_TEST(each_join_gives_its_own_result)
{
    clf_fiber *fibers[300];
    for (size_t i = 0; i < COUNT_OF(fibers); i++)
        fibers[i] = spawn(identity, NUMBER(i));
    for (size_t i = COUNT_OF(fibers); i-- > 0;)
        REQUIRE(join(fibers[i]) == NUMBER(i));
}

FIBER_TEST(a_join_that_times_out_keeps_the_handle)
{
    clf_future gate = {0};
    clf_fiber *fiber = spawn(await_future, &gate);
    void *result = &gate;
    REQUIRE(clf_join(fiber, &result, CLF_NO_WAIT) == -ETIMEDOUT);
    REQUIRE(clf_join(fiber, &result, SOON) == -ETIMEDOUT && result == &gate);
    clf_future_set(&gate, NUMBER(7));
    REQUIRE(join(fiber) == NUMBER(7));
}

static void *join_argument(void *fiber)
{
    return join(fiber);
}

FIBER_TEST(every_owner_of_a_handle_may_join)
{
    clf_future gate = {0};
    clf_fiber *fiber = spawn(await_future, &gate), *joiners[5];
    for (size_t i = 0; i < COUNT_OF(joiners); i++)
        joiners[i] = once_parked(spawn(join_argument, clf_retain(fiber)));
    clf_future_set(&gate, NUMBER(7));
    for (size_t i = 0; i < COUNT_OF(joiners); i++)
        REQUIRE(join(joiners[i]) == NUMBER(7));
    join(spawn(identity, NULL)); /* would reuse a record that was freed too soon */
    void *result;
    REQUIRE(clf_join(fiber, &result, CLF_NO_WAIT) == 0 && result == NUMBER(7));
}

static void *retain_self(void *arg)
{
    (void)arg;
    return clf_retain(clf_self());
}

FIBER_TEST(a_fiber_can_hand_out_its_own_handle)
{
    clf_fiber *fiber = spawn(retain_self, NULL);
    REQUIRE(join(fiber) == fiber);
    REQUIRE(join(fiber) == fiber);
}

FIBER_TEST(a_released_fiber_runs_on)
{
    atomic_uint ran = 0;
    clf_release(spawn(count_one, &ran));
    clf_detach(spawn(count_one, &ran));
    clf_release(NULL);
    while (ran < 2)
        clf_yield();
}

enum {
    SPAWNERS = 4,
    IDS_EACH = 1100 /* more than a worker draws at once */
};

static void *collect_ids(void *ids)
{
    for (size_t i = 0; i < IDS_EACH; i++) {
        clf_fiber *fiber = spawn(identity, NULL);
        ((uint64_t *)ids)[i] = clf_fiber_id(fiber);
        join(fiber);
    }
    return NULL;
}

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

TEST(ids_are_never_reused)
{
    static uint64_t ids[SPAWNERS * IDS_EACH];
    run_on(1, collect_ids, ids);
    clf_runtime *runtime = start(2);
    clf_fiber *first = spawn_on(0, collect_ids, ids + IDS_EACH);
    clf_fiber *second = spawn_on(1, collect_ids, ids + 2 * IDS_EACH);
    collect_ids(ids + 3 * IDS_EACH);
    join(first);
    join(second);
    stop(runtime);
    qsort(ids, COUNT_OF(ids), sizeof *ids, compare_ids);
    assert_true(ids[0] > 0);
    for (size_t i = 1; i < COUNT_OF(ids); i++)
        assert_true(ids[i] != ids[i - 1]);
}

static void *fill_buffer(void *buffer)
{
    unsigned char *bytes = buffer;
    return memset(bytes + 1, bytes[0], 1023);
}

FIBER_TEST_ON(a_joiner_sees_all_that_another_worker_wrote, 2, 4)
{
    unsigned char buffer[1024];
    for (unsigned round = 0; round < 200; round++) {
        buffer[0] = (unsigned char)round;
        join(spawn_on(1 + round % (clf_worker_count(NULL) - 1), fill_buffer, buffer));
        for (size_t i = 0; i < sizeof buffer; i++)
            REQUIRE(buffer[i] == round);
    }
}

FIBER_TEST(a_parked_fiber_says_why)
{
    clf_fiber *sleeper = once_parked(spawn(await_cancel, NULL));
    clf_fiber *joiner = once_parked(spawn(join_argument, clf_retain(sleeper)));
    REQUIRE(strcmp(clf_wait_reason(sleeper), "sleep") == 0);
    REQUIRE(strcmp(clf_wait_reason(joiner), "join") == 0);
    REQUIRE(!clf_wait_reason(clf_self()));
    clf_cancel(sleeper);
    join(joiner);
    REQUIRE(!clf_wait_reason(sleeper));
    clf_release(sleeper);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(run_makes_its_caller_worker_zero),
        cmocka_unit_test(run_waits_for_detached_descendants),
        cmocka_unit_test(each_join_gives_its_own_result),
        cmocka_unit_test(a_join_that_times_out_keeps_the_handle),
        cmocka_unit_test(every_owner_of_a_handle_may_join),
        cmocka_unit_test(a_fiber_can_hand_out_its_own_handle),
        cmocka_unit_test(a_released_fiber_runs_on),
        cmocka_unit_test(ids_are_never_reused),
        cmocka_unit_test(a_joiner_sees_all_that_another_worker_wrote),
        cmocka_unit_test(a_parked_fiber_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
