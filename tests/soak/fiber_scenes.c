/* Scenes of the scheduler and of locks. */
#include "runtime/sched/stress/world.h"
#include "soak/scenes.h"

enum {
    ACTORS = 6,
    ACTOR_STEPS = 24,
};

void note_progress(void)
{
    count(STEPS, 1);
}

/* The world's clf_blocking_on, since it expects no refusal. */
__typeof__(clf_blocking_on) blocking_until_accepted;
int blocking_until_accepted(clf_blocking_pool *pool, clf_fn *fn, void *arg, void **result,
                            clf_deadline deadline)
{
    int error;
    while (was_refused(error = clf_blocking_on(pool, fn, arg, result, deadline)))
        continue;
    return error;
}

static void act(void *arg, uint64_t *seed)
{
    struct actor *actor = arg;
    int home = clf_worker_index();
    actor->may_move = random_below(seed, 3) == 0;
    actor->seed = *seed;
    for (unsigned i = 0; i < ACTOR_STEPS; i++)
        world_step(actor);
    count(MOVES, actor->moves);
    if (actor->moves > 0) /* a job that is pinned must end where it began */
        REQUIRE(clf_move_to((unsigned)home) == 0);
}

void share_a_world(uint64_t *seed)
{
    system_spare_this_thread(true);
    struct world *world = world_create(ACTORS * ACTOR_STEPS);
    system_spare_this_thread(false);
    struct actor actors[ACTORS];
    struct job jobs[ACTORS];
    for (unsigned i = 0; i < ACTORS; i++) {
        actors[i] = (struct actor){.world = world, .is_doomed = random_below(seed, 3) == 0};
        job_start(&jobs[i], act, &actors[i], seed);
    }
    pause_up_to(1000, seed);
    for (unsigned i = 0; i < ACTORS; i++)
        if (actors[i].is_doomed)
            job_cancel(&jobs[i]);
    for (unsigned i = 0; i < ACTORS; i++)
        job_join(&jobs[i]);
    world_audit_and_destroy(world);
}

static void *await_cancel(void *ended)
{
    /* Far off, so that a timer that outlived its wait would be found. */
    REQUIRE(clf_sleep(clf_after(3600 * CLF_SECOND)) == -ECANCELED);
    ADD(*(atomic_uint *)ended, 1);
    count(RUNS, 1);
    return NULL;
}

/* The largest outgrow the caches, and reach the stacks that share a mapping. */
void gather_a_crowd(uint64_t *seed)
{
    clf_group group = {0};
    atomic_uint ended = 0;
    unsigned spawned = 0;
    for (unsigned left = random_below(seed, random_below(seed, 64) ? 32 : 2000); left > 0; left--) {
        clf_spawn_options options = {.group = &group, .flags = left % 2 ? CLF_SPAWN_MIGRATABLE : 0};
        int error = clf_spawn(NULL, await_cancel, &ended, &options);
        REQUIRE(!error || was_refused(error));
        spawned += !error;
    }
    count(SPAWNS, spawned);
    count(CANCELS, spawned);
    int result = clf_group_join(&group, clf_after(random_below(seed, 1000000)));
    REQUIRE(result == (spawned ? -ETIMEDOUT : 0) && ended == spawned);
    if (random_below(seed, 4) == 0)
        clf_stack_trim(); /* or later spawns would seldom ask the system for anything */
}

static void *pause_and_suspend(clf_coro *self, void *seed)
{
    pause_up_to(200, seed);
    clf_coro_suspend(self, NULL);
    pause_up_to(200, seed);
    return seed;
}

void nest_a_coroutine(uint64_t *seed)
{
    clf_coro *coro;
    for (int error; (error = clf_coro_create(&coro, pause_and_suspend, NULL));)
        REQUIRE(was_refused(error));
    REQUIRE(clf_coro_resume(coro, seed) == NULL);
    if (random_below(seed, 2))
        REQUIRE(clf_coro_resume(coro, NULL) == seed && clf_coro_done(coro));
    clf_coro_destroy(coro);
    count(COROUTINES, 1);
}

/* Now and then for long enough that the watchdog steps in. */
void hold_the_worker(uint64_t *seed)
{
    unsigned choice = random_below(seed, 64);
    if (choice == 0)
        dump_to_nowhere();
    clf_deadline until = clf_after(choice == 1 ? 3 * CLF_MILLISECOND : 20 * CLF_MICROSECOND);
    while (!has_passed(until))
        continue;
}
