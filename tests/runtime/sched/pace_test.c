/* How soon a busy worker notices timers and I/O, in turns; and clf_yield_if_due. A pause by the OS
 * only makes a turn longer, so it cannot raise these counts. */
#include "runtime/sched/turns.h"
#include "support/random.h"

#define TICK (INT64_C(1) << CLF_TICK_SHIFT)

struct scene {
    uint64_t seed;
    int priority;
    bool is_planted;

    int ends[2];
    clf_semaphore go;
    bool by_timer, has_noticed;
    int64_t due;
};

static void *await_events(void *opaque)
{
    struct scene *scene = opaque;
    while (clf_semaphore_acquire(&scene->go, CLF_FOREVER) == 0) {
        if (scene->by_timer)
            REQUIRE(clf_sleep((clf_deadline){scene->due}) == 0);
        else
            receive_byte(scene->ends[0]);
        scene->has_noticed = true;
    }
    return NULL;
}

static void take_quick_turns(unsigned count)
{
    clf_fiber *partner = spawn(yield_until_cancelled, NULL);
    for (unsigned i = 0; i < count; i++)
        clf_yield();
    cancel_and_join(partner);
}

/* The fault: to go by a count of turns. */
static void keep_counting(unsigned turn)
{
    struct clf_pace *pace = &clf__here()->pace;
    if (turn < 10)
        pace->limit = pace->next_stop = clf__here()->switches + 2;
}

/* Returns how many turns in excess of the promise began before the event's fiber ran. */
static unsigned count_late_turns(struct scene *scene)
{
    static const int64_t lengths[] = {100, 300, 1100, 3000};
    int64_t length = lengths[random_below(&scene->seed, COUNT_OF(lengths))] * CLF_MICROSECOND;
    bool is_high = scene->priority == CLF_PRIORITY_HIGH;
    scene->by_timer = random_below(&scene->seed, 2);
    scene->has_noticed = false;
    scene->due = clf__now() + 2 * CLF_MILLISECOND;
    clf_semaphore_release(&scene->go);
    take_quick_turns(3000 + random_below(&scene->seed, 64));
    if (random_below(&scene->seed, 4) == 0)
        clf_sleep(clf_after(100 * CLF_MICROSECOND));
    if (!scene->by_timer) {
        send_byte(scene->ends[1]);
        scene->due = clf__now() - TICK;
    }
    unsigned after_due = 0, after_a_millisecond = 0;
    for (unsigned turn = 0; !scene->has_noticed; turn++, clf_yield()) {
        int64_t late = clf__now() - (scene->due + TICK);
        after_due += late >= 0;
        after_a_millisecond += late >= CLF_MILLISECOND;
        compute_for(length);
        if (scene->is_planted)
            keep_counting(turn);
    }
    if (is_high)
        return after_due > 1 ? after_due - 1 : 0;
    return after_due > 2 ? after_a_millisecond : 0;
}

static void *play(void *opaque)
{
    struct scene *scene = opaque;
    open_pair(scene->ends);
    clf_fiber *waiter =
        spawn_with(await_events, scene, (clf_spawn_options){.priority = scene->priority});
    unsigned late = 0;
    for (int i = 0; i < 40 && late == 0; i++)
        late = count_late_turns(scene);
    cancel_and_join(waiter);
    close_pair(scene->ends);
    return NUMBER(late);
}

TEST(an_event_is_noticed_within_two_turns_or_a_millisecond)
{
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        assert_null(run_with(backends[i], 1, play, &(struct scene){.seed = i}));
}

TEST(a_high_fiber_runs_after_the_turn_in_which_its_event_came)
{
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        assert_null(run_with(backends[i], 1, play,
                             &(struct scene){.seed = i, .priority = CLF_PRIORITY_HIGH}));
}

TEST(a_worker_that_counts_turns_is_caught)
{
    assert_non_null(run_with(CLF_IO_EPOLL, 1, play, &(struct scene){.is_planted = true}));
}

enum {
    READERS = 200 /* more than one poll's batch */
};

static unsigned readers_done, done_before_high;

static void *read_one(void *ends)
{
    receive_byte(*(int *)ends);
    if (clf_priority() == CLF_PRIORITY_HIGH)
        done_before_high = readers_done;
    readers_done++;
    return NULL;
}

static void *read_behind_a_crowd(void *arg)
{
    static int ends[READERS][2];
    clf_group group = {0};
    readers_done = 0;
    for (int i = 0; i < READERS; i++) {
        open_pair(ends[i]);
        spawn_at(i == READERS - 1 ? CLF_PRIORITY_HIGH : CLF_PRIORITY_NORMAL, &group, read_one,
                 ends[i]);
    }
    clf_yield();
    for (int i = 0; i < READERS; i++)
        send_byte(ends[i][1]);
    compute_for(200 * CLF_MICROSECOND);
    clf_yield();
    REQUIRE(readers_done == READERS && done_before_high == 0);
    join_group(&group);
    for (int i = 0; i < READERS; i++)
        close_pair(ends[i]);
    return arg;
}

TEST(a_high_fibers_event_does_not_queue_behind_others_in_the_kernel)
{
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        run_with(backends[i], 1, read_behind_a_crowd, NULL);
}

static void *count_turns(void *count)
{
    for (; !clf_cancelled(); clf_yield())
        ++*(unsigned *)count;
    return NULL;
}

FIBER_TEST_ON(yield_if_due_yields_once_a_slice_and_says_so, 1)
{
    unsigned turns = 0, yields = 0;
    clf_fiber *other = spawn(count_turns, &turns);
    REQUIRE(!clf_yield_if_due());
    int64_t start = clf__now();
    while (yields < 20) {
        yields += clf_yield_if_due();
        REQUIRE(turns == yields);
    }
    REQUIRE(clf__now() - start >= 19 * (30 * CLF_MICROSECOND)); /* each slice was a real one */
    for (int i = 0; i < 5; i++) {
        compute_for(CLF_MILLISECOND);
        REQUIRE(clf_yield_if_due());
    }
    cancel_and_join(other);
}

FIBER_TEST_ON(yield_if_due_notices_that_its_calls_have_become_rare, 1)
{
    for (int quick = 100; quick < 108; quick++) {
        for (int i = 0; i < quick; i++)
            clf_yield_if_due();
        int calls = 0;
        do
            compute_for(CLF_MILLISECOND);
        while (++calls < 10 && !clf_yield_if_due());
        REQUIRE(calls <= 4);
    }
}

TEST(yield_if_due_does_nothing_on_a_plain_thread)
{
    assert_false(clf_yield_if_due());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_is_noticed_within_two_turns_or_a_millisecond),
        cmocka_unit_test(a_high_fiber_runs_after_the_turn_in_which_its_event_came),
        cmocka_unit_test(a_worker_that_counts_turns_is_caught),
        cmocka_unit_test(a_high_fibers_event_does_not_queue_behind_others_in_the_kernel),
        cmocka_unit_test(yield_if_due_yields_once_a_slice_and_says_so),
        cmocka_unit_test(yield_if_due_notices_that_its_calls_have_become_rare),
        cmocka_unit_test(yield_if_due_does_nothing_on_a_plain_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
