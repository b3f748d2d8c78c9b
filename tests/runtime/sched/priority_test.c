/* Priorities: order, shares and mutexes. */
#include "runtime/sched/turns.h"

#include <string.h>

enum {
    NORMAL = CLF_PRIORITY_NORMAL,
    HIGH = CLF_PRIORITY_HIGH,
    LOW = CLF_PRIORITY_LOW,
};

static char trace[8];

static void *note(void *letter)
{
    strncat(trace, letter, 1);
    return NULL;
}

static void *note_when_woken(void *future)
{
    static char letters[] = "nhl";
    await_future(future);
    return note(letters + clf_priority());
}

FIBER_TEST_ON(high_goes_first_and_low_last, 1)
{
    for (uint32_t flags = 0; flags <= CLF_SPAWN_MIGRATABLE; flags++) {
        clf_future future = {0};
        clf_group group = {0};
        trace[0] = '\0';
        static const int priorities[] = {LOW, NORMAL, HIGH, NORMAL, HIGH};
        for (size_t i = 0; i < COUNT_OF(priorities); i++) {
            clf_spawn_options options = {
                .group = &group, .flags = flags, .priority = priorities[i]};
            clf_fiber *fiber = spawn_with(note_when_woken, &future, options);
            REQUIRE(clf_set_priority(LOW) == 0);
            clf_detach(once_parked(fiber));
        }
        REQUIRE(clf_set_priority(NORMAL) == 0 && clf_future_set(&future, NULL) == 0);
        join_group(&group);
        /* The low one's share may fall due at any turn, but it never goes before a high one. */
        char *low = strchr(trace, 'l');
        REQUIRE(low && low - trace >= 2);
        memmove(low, low + 1, strlen(low));
        REQUIRE(strcmp(trace, "hhnn") == 0);
    }
}

static void *report_priority(void *arg)
{
    (void)arg;
    return NUMBER(clf_priority());
}

FIBER_TEST(a_priority_is_set_but_not_inherited)
{
    for (int priority = NORMAL; priority <= LOW; priority++) {
        REQUIRE(clf_set_priority(priority) == 0 && clf_priority() == priority);
        REQUIRE(join(spawn(report_priority, NULL)) == NUMBER(NORMAL));
        REQUIRE(join(spawn_with(report_priority, NULL,
                                (clf_spawn_options){.priority = priority})) == NUMBER(priority));
    }
    REQUIRE(clf_set_priority(3) == -EINVAL && clf_set_priority(-1) == -EINVAL);
    REQUIRE(clf_spawn(NULL, identity, NULL, &(clf_spawn_options){.priority = 3}) == -EINVAL);
    REQUIRE(clf_spawn(NULL, identity, NULL, &(clf_spawn_options){.priority = -1}) == -EINVAL);
    REQUIRE(clf_spawn(NULL, identity, NULL, &(clf_spawn_options){.reserved = 1}) == -E2BIG);
}

TEST(a_plain_thread_has_no_priority_to_set)
{
    assert_int_equal(clf_set_priority(HIGH), -EPERM);
    assert_int_equal(clf_priority(), NORMAL);
}

static struct {
    unsigned turns[CLF_PRIORITIES], total, limit;
    int64_t low_work;
    bool is_planted;
} shares;

static void *take_turns(void *arg)
{
    for (; shares.total < shares.limit; clf_yield()) {
        shares.turns[clf_priority()]++;
        shares.total++;
        if (clf_priority() == LOW && shares.low_work)
            compute_for(shares.low_work);
        if (shares.is_planted)
            clf__here()->queue.lanes.high_streak = 0;
    }
    return arg;
}

static void *compete(void *priorities)
{
    clf_group group = {0};
    for (const char *digit = priorities; *digit; digit++)
        spawn_at(*digit - '0', &group, take_turns, NULL);
    join_group(&group);
    return NULL;
}

static void share(const char *priorities, unsigned limit, int64_t low_work, bool is_planted)
{
    shares = (__typeof__(shares)){.limit = limit, .low_work = low_work, .is_planted = is_planted};
    run_on(1, compete, NUMBER(priorities));
}

TEST(high_fibers_leave_the_others_one_turn_in_32)
{
    share("0011", 3200, 0, false);
    assert_int_equal(shares.turns[NORMAL], 100);
    share("12", 3200, 0, false);
    assert_int_equal(shares.turns[LOW], 100);
    share("0011", 3200, 0, true);
    assert_int_equal(shares.turns[NORMAL], 0);
}

TEST(low_fibers_get_a_small_share_and_never_starve)
{
    share("0022", 100000, 0, false);
    assert_in_range(shares.turns[LOW], 100000 / 4096, 100000 / CLF_SHARE + 1);
    share("012", 500000, 0, false);
    assert_in_range(shares.turns[LOW], 500000 / CLF_SHARE / 4096, shares.turns[NORMAL] / 30);
    share("22", 100, 0, false);
    assert_int_equal(shares.turns[LOW], 100);
}

/* To earn each of them, the others would have to take 300 ms. */
TEST(long_low_turns_are_fewer)
{
    share("002", 10 * 4096, 20 * CLF_MILLISECOND, false);
    assert_in_range(shares.turns[LOW], 10, 40);
}

enum {
    HOGS = 3,
    TURNS_WITH_MUTEX = 50,
};

static struct {
    clf_mutex mutex;
    bool is_held;
    unsigned hog_turns;
} inversion;

static void *hog(void *arg)
{
    for (; !clf_cancelled(); clf_yield())
        inversion.hog_turns++;
    return arg;
}

static void *hold_for_a_while(void *is_planted)
{
    clf_shield_begin();
    REQUIRE(clf_mutex_lock(&inversion.mutex, CLF_FOREVER) == 0);
    inversion.is_held = true;
    if (is_planted)
        clf_self()->mutexes = 0;
    for (int i = 0; i < TURNS_WITH_MUTEX; i++)
        clf_yield();
    clf_mutex_unlock(&inversion.mutex);
    REQUIRE(clf__fiber_rank(clf_self()) == LOW);
    return NULL;
}

/* Returns how many turns normal fibers had while the caller waited behind two low ones. */
static unsigned wait_behind_low(int priority, bool is_planted)
{
    clf_group group = {0};
    inversion.is_held = false;
    for (int i = 0; i < 2; i++)
        spawn_at(LOW, &group, hold_for_a_while, NUMBER(is_planted));
    while (!inversion.is_held)
        clf_yield();
    for (int i = 0; i < HOGS; i++)
        spawn_at(NORMAL, &group, hog, NULL);
    inversion.hog_turns = 0;
    REQUIRE(clf_set_priority(priority) == 0 && clf_mutex_lock(&inversion.mutex, CLF_FOREVER) == 0);
    unsigned turns = inversion.hog_turns;
    clf_mutex_unlock(&inversion.mutex);
    REQUIRE(clf_set_priority(NORMAL) == 0 && clf__high_mutex_waiters == 0);
    clf_group_cancel(&group);
    join_group(&group);
    return turns;
}

FIBER_TEST_ON(a_low_holder_runs_at_its_waiters_pace, 1)
{
    REQUIRE(wait_behind_low(HIGH, false) <= 4 * HOGS);
    REQUIRE(wait_behind_low(NORMAL, false) <= (2 * TURNS_WITH_MUTEX + 4) * HOGS);
    REQUIRE(wait_behind_low(HIGH, true) > 20 * TURNS_WITH_MUTEX);
}

static void *fail_to_lock(void *mutex)
{
    REQUIRE(clf_mutex_lock(mutex, SOON) == -ETIMEDOUT);
    return NUMBER(clf__fiber_rank(clf_self()));
}

FIBER_TEST_ON(a_lock_that_fails_raises_nobody, 1)
{
    clf_mutex mutex = {0};
    REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == 0);
    for (int priority = HIGH; priority <= LOW; priority++)
        REQUIRE(join(spawn_with(fail_to_lock, &mutex, (clf_spawn_options){.priority = priority})) ==
                NUMBER(priority));
    REQUIRE(clf__high_mutex_waiters == 0);
    clf_mutex_unlock(&mutex);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(high_goes_first_and_low_last),
        cmocka_unit_test(a_priority_is_set_but_not_inherited),
        cmocka_unit_test(a_plain_thread_has_no_priority_to_set),
        cmocka_unit_test(high_fibers_leave_the_others_one_turn_in_32),
        cmocka_unit_test(low_fibers_get_a_small_share_and_never_starve),
        cmocka_unit_test(long_low_turns_are_fewer),
        cmocka_unit_test(a_low_holder_runs_at_its_waiters_pace),
        cmocka_unit_test(a_lock_that_fails_raises_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
