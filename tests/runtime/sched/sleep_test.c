/* Deadlines and sleep. Nothing here says how late a wake may be, only that it is never early. */
#include "runtime/sched/fibers.h"
#include "support/random.h"

#include <time.h>

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * CLF_SECOND + time.tv_nsec;
}

TEST(a_deadline_is_an_instant_of_the_monotonic_clock)
{
    int64_t before = now(), instant = clf_after(CLF_SECOND).nanoseconds - CLF_SECOND;
    assert_true(before <= instant && instant <= now());
    assert_true(clf_after(INT64_MAX).nanoseconds == CLF_FOREVER.nanoseconds);
    assert_true(clf_after(INT64_MIN).nanoseconds < before);
}

static void *sleep_at_random(void *number)
{
    uint64_t seed = (uintptr_t)number;
    for (int round = 0; round < 4; round++) {
        clf_deadline until = clf_after(random_below(&seed, 5 * CLF_MILLISECOND));
        REQUIRE(clf_sleep(until) == 0 && now() >= until.nanoseconds);
    }
    return NULL;
}

FIBER_TEST(a_sleep_never_ends_early)
{
    clf_group group = {0};
    for (unsigned i = 0; i < 100; i++)
        spawn_into(&group, sleep_at_random, NUMBER(i), i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
    join_group(&group);
}

TEST(a_plain_thread_sleeps_and_yields)
{
    sleep_at_random(NULL);
    assert_int_equal(clf_sleep(CLF_NO_WAIT), 0);
    assert_int_equal(clf_sleep(clf_after(-CLF_SECOND)), 0);
    clf_yield();
}

FIBER_TEST_ON(a_past_instant_yields, 1)
{
    const clf_deadline past[] = {CLF_NO_WAIT, {1}, clf_after(-1), clf_after(INT64_MIN)};
    for (size_t i = 0; i < COUNT_OF(past); i++) {
        atomic_uint ran = 0;
        clf_detach(spawn(count_one, &ran));
        REQUIRE(clf_sleep(past[i]) == 0 && ran == 1);
    }
}

static void *sleep_almost_forever(void *arg)
{
    REQUIRE(clf_sleep((clf_deadline){INT64_MAX - 1}) == -ECANCELED);
    return arg;
}

FIBER_TEST(a_distant_timer_neither_fires_nor_hides_a_near_one)
{
    clf_fiber *fiber = once_parked(spawn_on(0, sleep_almost_forever, NULL));
    clf_deadline until = SOON;
    REQUIRE(clf_join(fiber, NULL, until) == -ETIMEDOUT && now() >= until.nanoseconds);
    cancel_and_join(fiber);
}

FIBER_TEST(a_finished_waits_timer_does_not_end_the_next)
{
    clf_fiber *fiber = spawn(identity, NULL);
    if (clf_join(fiber, NULL, SOON) != 0)
        join(fiber);
    clf_deadline until = clf_after(4 * CLF_MILLISECOND);
    REQUIRE(clf_sleep(until) == 0 && now() >= until.nanoseconds);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deadline_is_an_instant_of_the_monotonic_clock),
        cmocka_unit_test(a_sleep_never_ends_early),
        cmocka_unit_test(a_plain_thread_sleeps_and_yields),
        cmocka_unit_test(a_past_instant_yields),
        cmocka_unit_test(a_distant_timer_neither_fires_nor_hides_a_near_one),
        cmocka_unit_test(a_finished_waits_timer_does_not_end_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
