/* The timer wheel, against a plain array of instants. */
#include "sched/timers.h"
#include "support/random.h"
#include "support/test.h"

#include <stdbool.h>
#include <string.h>

#define TICK (INT64_C(1) << CLF_TICK_SHIFT)

enum {
    TIMERS = 128
};

static struct clf_timers wheel;
static struct entry {
    struct clf_timer timer;
    bool pending;
    int64_t due; /* the first tick that is neither before its instant nor already past */
} entries[TIMERS];

/* Every magnitude below 2^bits is as likely, so that every level is used. */
static int64_t random_span(uint64_t *seed, unsigned bits)
{
    uint64_t wide = (uint64_t)random_below(seed, 1U << 31) << 31;
    wide |= random_below(seed, 1U << 31);
    return (int64_t)(wide >> (62 - random_below(seed, bits + 1)));
}

static void add(struct entry *entry, int64_t instant, int64_t now)
{
    clf__timers_add(&wheel, &entry->timer, instant);
    entry->pending = true;
    entry->due = ((instant > now ? instant - 1 : now) / TICK + 1) * TICK;
}

static size_t advance(int64_t now)
{
    struct clf_list fired = {0};
    size_t count = 0;
    int64_t previous = 0;
    clf__timers_advance(&wheel, now, &fired);
    for (struct clf_link *link = fired.first; link; link = link->next, count++) {
        struct entry *entry = CLF_CONTAINER(link, struct entry, timer.link);
        assert_true(entry->pending && previous <= entry->due && entry->due <= now);
        entry->pending = false;
        previous = entry->due;
    }
    return count;
}

static void check(int64_t now)
{
    size_t pending = 0;
    int64_t earliest = CLF_NEVER, next = clf__timers_next(&wheel);
    for (const struct entry *entry = entries; entry < entries + TIMERS; entry++) {
        pending += entry->pending;
        if (entry->pending && entry->due < earliest)
            earliest = entry->due;
    }
    assert_int_equal(wheel.count, pending);
    assert_int_equal(wheel.enabled, pending);
    assert_true(now < next && next <= earliest);
    assert_true((next == CLF_NEVER) == (pending == 0));
}

static void reset(void)
{
    memset(&wheel, 0, sizeof wheel);
    clf__lock(&wheel.lock);
    memset(entries, 0, sizeof entries);
}

TEST(timers_fire_once_in_order_at_their_tick)
{
    size_t fired = 0;
    for (uint64_t round = 0; round < 20; round++) {
        uint64_t seed = round;
        int64_t now = 1 + random_span(&seed, 60);
        reset();
        advance(now);
        for (int step = 0; step < 2000; step++) {
            struct entry *entry = &entries[random_below(&seed, TIMERS)];
            unsigned action = random_below(&seed, 8);
            if (action == 0) {
                now += random_span(&seed, 10 + 2 * (unsigned)round);
                fired += advance(now);
            } else if (action == 1 || entry->pending) {
                clf__timers_remove(&wheel, &entry->timer);
                entry->pending = false;
            } else {
                add(entry, action == 2 ? now / 2 + 1 : now + random_span(&seed, 62), now);
            }
            check(now);
        }
        /* A worker that sleeps until each `next` wakes at most once a level for a timer. */
        for (size_t wakes = wheel.count * CLF_WHEEL_LEVELS; wheel.count; wakes--) {
            assert_true(wakes > 0);
            now = clf__timers_next(&wheel);
            fired += advance(now);
            check(now);
        }
    }
    assert_true(fired > 5000);
}

TEST(a_timer_can_be_put_off_and_not_brought_forward)
{
    struct entry *entry = entries;
    reset();
    assert_false(
        clf__timer_postpone(&wheel, &entry->timer, 100 * TICK)); /* it is not in the wheel */
    add(entry, 100 * TICK, 0);
    clf__timer_disable(&wheel, &entry->timer);
    assert_false(clf__timer_postpone(&wheel, &entry->timer, 99 * TICK));
    assert_int_equal(entry->timer.due, 0);
    assert_true(clf__timer_postpone(&wheel, &entry->timer, 9000 * TICK));
    clf__timer_disable(&wheel, &entry->timer);
    assert_true(
        clf__timer_postpone(&wheel, &entry->timer, 5000 * TICK)); /* the wheel has not moved it */
    entry->due = 5000 * TICK;
    assert_int_equal(advance(5000 * TICK - 1), 0);
    assert_int_equal(advance(5000 * TICK), 1);
    assert_false(clf__timer_postpone(&wheel, &entry->timer, 6000 * TICK));
}

TEST(a_disabled_timer_is_dropped_when_the_wheel_reaches_it)
{
    reset();
    add(entries, 100 * TICK, 0);
    clf__timer_disable(&wheel, &entries->timer);
    assert_int_equal(wheel.count, 1);
    assert_int_equal(advance(100 * TICK), 0);
    assert_int_equal(wheel.count, 0);
    assert_true(clf__timers_next(&wheel) == CLF_NEVER);
}

/* As a fiber's waits use its timer. Returns whether it could stay where it was. */
static bool set_lazily(struct entry *entry, int64_t instant, int64_t now)
{
    if (!clf__timer_postpone(&wheel, &entry->timer, instant)) {
        clf__timers_remove(&wheel, &entry->timer);
        add(entry, instant, now);
        return false;
    }
    entry->pending = true;
    entry->due = ((instant - 1) / TICK + 1) * TICK;
    return true;
}

static void count_visit(const struct clf_timer *timer, void *count)
{
    *(size_t *)count += timer != NULL;
}

/* As a reader of counters finds the wheel at `instant`, if it has not been advanced meanwhile. */
static void check_counts(int64_t instant)
{
    size_t pending = 0, overdue = 0, visited = 0;
    for (const struct entry *entry = entries; entry < entries + TIMERS; entry++) {
        pending += entry->pending;
        overdue += entry->pending && entry->timer.due < instant;
    }
    clf__timers_visit_overdue(&wheel, instant, count_visit, &visited);
    assert_int_equal(wheel.enabled, pending);
    assert_int_equal(visited, overdue);
}

TEST(postponed_timers_fire_at_their_last_instant_and_disabled_ones_never)
{
    size_t fired = 0, postponed = 0;
    for (uint64_t round = 0; round < 20; round++) {
        uint64_t seed = round;
        unsigned bits = 20 + (unsigned)round;
        int64_t now = 1 + random_span(&seed, 60);
        reset();
        advance(now);
        for (int step = 0; step < 2000; step++) {
            struct entry *entry = &entries[random_below(&seed, TIMERS)];
            if (random_below(&seed, 8) == 0) {
                now += random_span(&seed, bits - 6);
                fired += advance(now);
            } else if (entry->pending) {
                clf__timer_disable(&wheel, &entry->timer);
                entry->pending = false;
            } else {
                postponed += set_lazily(entry, now + random_span(&seed, bits), now);
            }
            int64_t next = clf__timers_next(&wheel);
            for (entry = entries; entry < entries + TIMERS; entry++)
                assert_true(!entry->pending || (now < entry->due && next <= entry->due));
            if (step % 8 == 0)
                check_counts(now + random_span(&seed, bits));
        }
        fired += advance(now + (INT64_C(2) << bits));
        assert_int_equal(wheel.count, 0);
    }
    assert_true(fired > 5000 && postponed > 500);
}

TEST(the_last_instant_does_not_wrap_around)
{
    reset();
    clf__timers_add(&wheel, &entries[0].timer, CLF_NEVER - 1);
    assert_int_equal(advance(CLF_NEVER - 2), 0);
    assert_true(clf__timers_next(&wheel) == CLF_NEVER);
    clf__timers_remove(&wheel, &entries[0].timer);
    assert_int_equal(wheel.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_once_in_order_at_their_tick),
        cmocka_unit_test(a_timer_can_be_put_off_and_not_brought_forward),
        cmocka_unit_test(a_disabled_timer_is_dropped_when_the_wheel_reaches_it),
        cmocka_unit_test(postponed_timers_fire_at_their_last_instant_and_disabled_ones_never),
        cmocka_unit_test(the_last_instant_does_not_wrap_around),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
