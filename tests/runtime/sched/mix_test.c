/* Seeded mixes of spawning, waking, sleeping and I/O, at every priority. An observer counts the
 * turns that each fiber waits on its worker while it is runnable. No wait here has a deadline, so a
 * lost wake-up hangs the test. */
#include "runtime/sched/turns.h"
#include "support/random.h"

enum {
    PAIRS_MAX = 6,
    STEPS = 150,
    TREE_DEPTH = 3,
    BROOD_MAX = 5,
    TREE_SIZE_MAX = 1 + 5 + 25 + 125,
    MIXES = 24,
};

/* Each fiber's `observer_data`. */
enum {
    QUEUED_AT_TURN,
    QUEUED_AT_HIGH_TURN,
};

static struct {
    uint64_t turns, high_turns;
    uint64_t longest[CLF_PRIORITIES]; /* of a high fiber in all turns; else in those not high */
    uint64_t longest_high_streak, high_streak;
    unsigned runnable_others;
} seen;

static void note_queued(clf_fiber *fiber)
{
    fiber->observer_data[QUEUED_AT_TURN] = seen.turns;
    fiber->observer_data[QUEUED_AT_HIGH_TURN] = seen.high_turns;
    seen.runnable_others += fiber->task.priority != CLF_PRIORITY_HIGH;
}

static void raise_to(uint64_t *most, uint64_t value)
{
    *most = value > *most ? value : *most;
}

static void observe(const struct clf_event *event)
{
    clf_fiber *fiber = event->fiber;
    if (event->kind != CLF_EVENT_RUN) {
        note_queued(fiber);
        return;
    }
    bool is_high = fiber->task.priority == CLF_PRIORITY_HIGH;
    uint64_t waited = seen.turns++ - fiber->observer_data[QUEUED_AT_TURN];
    if (!is_high)
        waited -= seen.high_turns - fiber->observer_data[QUEUED_AT_HIGH_TURN];
    raise_to(&seen.longest[fiber->task.priority], waited);
    seen.high_turns += is_high;
    seen.runnable_others -= !is_high;
    seen.high_streak = is_high && seen.runnable_others > 0 ? seen.high_streak + 1 : 0;
    raise_to(&seen.longest_high_streak, seen.high_streak);
}

static const struct clf_observer observer = {
    CLF_EVENT_SET(CLF_EVENT_SPAWN) | CLF_EVENT_SET(CLF_EVENT_WAKE) |
        CLF_EVENT_SET(CLF_EVENT_YIELD) | CLF_EVENT_SET(CLF_EVENT_RUN),
    observe};

struct mix {
    uint64_t seed;
    bool is_planted;
    unsigned pairs;
    _Atomic unsigned finished;
};

/* The two fibers of a pair have one seed, so they agree on each step. */
struct actor {
    struct mix *mix;
    uint64_t seed;
    int fd;
    clf_semaphore woken;
    struct actor *partner;
};

static void *branch(void *opaque)
{
    uint64_t seed = (uintptr_t)opaque >> 2;
    unsigned depth = (uintptr_t)opaque & 3;
    clf_group children = {0};
    for (unsigned i = depth < TREE_DEPTH ? 1 + random_below(&seed, BROOD_MAX) : 0; i > 0; i--)
        spawn_into(&children, branch, NUMBER(random_below(&seed, 1000) << 2 | (depth + 1)), 0);
    join_group(&children);
    return NULL;
}

static void take_step(struct actor *self)
{
    unsigned amount = random_below(&self->seed, 100);
    switch (random_below(&self->seed, 6)) {
    case 0:
        for (unsigned i = 0; i < amount; i++) {
            if (self->mix->is_planted)
                clf__here()->queue.lanes.high_streak = 0;
            clf_yield();
        }
        break;
    case 1:
        REQUIRE(clf_sleep(clf_after(amount * CLF_MICROSECOND)) == 0);
        break;
    case 2:
        join(spawn(branch, NUMBER(amount << 2)));
        break;
    case 3:
        send_byte(self->fd);
        receive_byte(self->fd);
        break;
    case 4:
        for (unsigned i = 0; i < amount; i++) {
            clf_semaphore_release(&self->partner->woken);
            REQUIRE(clf_semaphore_acquire(&self->woken, CLF_FOREVER) == 0);
        }
        break;
    default:
        compute_for(amount == 0 ? 3 * CLF_MILLISECOND : 0);
        clf_rebalance();
    }
}

static void *act(void *opaque)
{
    struct actor *self = opaque;
    for (int step = 0; step < STEPS; step++)
        take_step(self);
    self->mix->finished++;
    return NULL;
}

static void *play(void *opaque)
{
    struct mix *mix = opaque;
    struct actor actors[PAIRS_MAX][2];
    int ends[PAIRS_MAX][2];
    clf_group group = {0};
    mix->pairs = 2 + random_below(&mix->seed, PAIRS_MAX - 1);
    for (unsigned i = 0; i < mix->pairs; i++) {
        uint64_t seed = random_below(&mix->seed, UINT32_MAX);
        open_pair(ends[i]);
        for (int j = 0; j < 2; j++)
            actors[i][j] = (struct actor){mix, seed, ends[i][j], .partner = &actors[i][!j]};
        for (int j = 0; j < 2; j++) {
            clf_spawn_options options = {.group = &group};
            options.flags = random_below(&mix->seed, 2) ? CLF_SPAWN_MIGRATABLE : 0;
            options.priority = (int)random_below(&mix->seed, CLF_PRIORITIES);
            clf_detach(spawn_with(act, &actors[i][j], options));
        }
    }
    join_group(&group);
    for (unsigned i = 0; i < mix->pairs; i++)
        close_pair(ends[i]);
    REQUIRE(mix->finished == 2 * mix->pairs);
    return NULL;
}

/* Returns whether every wait was within its bound. */
static bool play_observed(struct mix mix, uint32_t backend)
{
    seen = (__typeof__(seen)){0};
    clf__subscribe(&observer);
    run_with(backend, 1, play, &mix);
    clf__unsubscribe(&observer);
    uint64_t actors = 2 * (uint64_t)mix.pairs;
    /* Between two turns of a fiber, each other actor has at most one, or runs a tree. A tree's
     * turns are its fibers' starts and its parents' ends. */
    uint64_t round = actors * 2 * TREE_SIZE_MAX;
    return seen.longest[CLF_PRIORITY_HIGH] <= actors + 1 && seen.longest_high_streak < CLF_SHARE &&
           seen.longest[CLF_PRIORITY_NORMAL] <= round &&
           seen.longest[CLF_PRIORITY_LOW] <= actors * 4096;
}

TEST(every_runnable_fiber_runs_within_its_bound)
{
    for (uint64_t seed = 0; seed < MIXES; seed++)
        if (!play_observed((struct mix){.seed = seed}, backends[seed % 2]))
            fail_msg("seed %d: high %d, normal %d, low %d, high streak %d", (int)seed,
                     (int)seen.longest[CLF_PRIORITY_HIGH], (int)seen.longest[CLF_PRIORITY_NORMAL],
                     (int)seen.longest[CLF_PRIORITY_LOW], (int)seen.longest_high_streak);
}

TEST(an_unfair_worker_is_caught)
{
    uint64_t seed = 0;
    while (play_observed((struct mix){.seed = seed, .is_planted = true}, CLF_IO_EPOLL))
        assert_true(++seed < MIXES);
}

TEST(no_wake_up_is_lost_among_several_workers)
{
    for (uint64_t seed = 0; seed < 6; seed++)
        run_with(backends[seed % 2], 2 + (unsigned)seed % 3, play, &(struct mix){.seed = seed});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_runnable_fiber_runs_within_its_bound),
        cmocka_unit_test(an_unfair_worker_is_caught),
        cmocka_unit_test(no_wake_up_is_lost_among_several_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
