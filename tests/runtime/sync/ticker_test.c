#include "runtime/sched/fibers.h"

static int64_t now(void)
{
    return clf_after(1).nanoseconds - 1;
}

static void check_ticks(void)
{
    const int64_t period = 333 * CLF_MICROSECOND;
    clf_ticker ticker;
    int64_t before = now();
    REQUIRE(clf_ticker_init(&ticker, period) == 0);
    int64_t first = clf_ticker_next(&ticker).nanoseconds, total = 0;
    REQUIRE(first >= before + period && first <= now() + period);
    for (int i = 0; i < 20; i++) {
        int64_t due = clf_ticker_next(&ticker).nanoseconds, missed = i % 4;
        if (missed)
            REQUIRE(clf_sleep((clf_deadline){due + missed * period}) == 0);
        before = now();
        int64_t ticks = clf_ticker_wait(&ticker, missed ? CLF_NO_WAIT : CLF_FOREVER);
        int64_t next = clf_ticker_next(&ticker).nanoseconds;
        total += ticks;
        REQUIRE(ticks > missed && next == first + total * period);
        REQUIRE(next > before && next - period <= now());
    }
}

FIBER_TEST_ON(ticks_stay_on_whole_periods_and_missed_ones_are_counted, 1)
{
    check_ticks();
}

TEST(a_plain_thread_ticks_too)
{
    check_ticks();
}

FIBER_TEST_ON(a_wait_for_a_tick_can_fail_and_then_takes_none, 1)
{
    clf_ticker ticker = {0};
    REQUIRE(clf_ticker_wait(&ticker, CLF_FOREVER) == -EINVAL);
    REQUIRE(clf_ticker_init(&ticker, 0) == -EINVAL);
    REQUIRE(clf_ticker_init(&ticker, INT64_MAX) == 0);
    REQUIRE(clf_ticker_wait(&ticker, SOON) == -ETIMEDOUT);
    REQUIRE(clf_ticker_init(&ticker, 1) == 0);
    int64_t next = clf_ticker_next(&ticker).nanoseconds;
    clf_cancel(clf_self());
    REQUIRE(clf_ticker_wait(&ticker, CLF_FOREVER) == -ECANCELED);
    REQUIRE(clf_ticker_next(&ticker).nanoseconds == next);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_stay_on_whole_periods_and_missed_ones_are_counted),
        cmocka_unit_test(a_plain_thread_ticks_too),
        cmocka_unit_test(a_wait_for_a_tick_can_fail_and_then_takes_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
