/* Runtimes of every shape, and the waves that they run. */
#include "soak/audit.h"
#include "soak/scenes.h"

enum {
    LANES = 12,
    SCENES_PER_LANE = 3,
};

struct stint {
    uint64_t *seed;
    clf_deadline until;
};

static void run_lane(void *arg, uint64_t *seed)
{
    static soak_scene *const scenes[] = {share_a_world,
                                         share_a_world,
                                         pass_items,
                                         gather_a_crowd,
                                         nest_a_coroutine,
                                         hold_the_worker,
                                         stream_over_tcp,
                                         close_under_waiters,
                                         write_and_read_a_file,
                                         wait_on_a_held_worker,
                                         stream_by_intercepted_calls,
                                         take_turns_under_pthread_locks,
                                         watch_the_counters};
    (void)arg;
    for (unsigned i = 0; i < SCENES_PER_LANE; i++)
        scenes[random_below(seed, sizeof scenes / sizeof *scenes)](seed);
}

/* The caller, a fiber or a plain thread, is a lane too. */
static void run_wave(uint64_t *seed)
{
    struct job lanes[LANES];
    unsigned width = 1 + random_below(seed, LANES); /* in a narrow one, workers fall asleep */
    for (unsigned i = 0; i < width; i++)
        job_start(&lanes[i], run_lane, NULL, seed);
    run_lane(NULL, &(uint64_t){random_below(seed, -1U)});
    for (unsigned i = 0; i < width; i++)
        job_join(&lanes[i]);
    clf_counters counters;
    REQUIRE(clf_counters_read(NULL, &counters) == 0);
    REQUIRE(counters.timers == 0);
    monitor_note_progress();
}

static void *run_waves(void *arg)
{
    const struct stint *stint = arg;
    do
        run_wave(stint->seed);
    while (!has_passed(stint->until));
    return NULL;
}

static void run_on(const clf_options *options, clf_fn *fn, void *arg)
{
    for (int error; (error = clf_run(fn, arg, NULL, options));)
        REQUIRE(was_refused(error));
    count(RUNTIMES, 1);
}

static void run_beside(const clf_options *options, struct stint *stint)
{
    clf_runtime *runtime;
    for (int error; (error = clf_runtime_start(&runtime, options));)
        REQUIRE(was_refused(error) && !runtime);
    run_waves(stint);
    for (int error; (error = clf_runtime_stop(runtime, any_deadline(stint->seed)));)
        REQUIRE(error == -ETIMEDOUT);
    count(RUNTIMES, 1);
}

void run_runtimes(uint64_t *seed, clf_deadline until)
{
    static const unsigned workers[] = {1, 2, 2, 3, 4, WORKERS_MAX};
    do {
        clf_options options = {.workers = workers[random_below(seed, 6)]};
        options.blocking_threads = 1 + random_below(seed, 4);
        options.io = random_below(seed, 3);
        options.io_queue_depth = random_below(seed, 2) ? 0 : 2;
        struct stint stint = {seed, clf_after(random_below(seed, 50) * CLF_MILLISECOND)};
        if (random_below(seed, 2))
            run_on(&options, run_waves, &stint);
        else
            run_beside(&options, &stint);
    } while (!has_passed(until));
}

static void *trim(void *arg)
{
    clf_stack_trim();
    return arg;
}

/* Idle stacks are bounded, but how many there are just now would drown a leak. */
static void run_waves_and_trim(void *seed, clf_deadline until)
{
    run_waves(&(struct stint){seed, until});
    for (unsigned worker = 0; worker < clf_worker_count(NULL); worker++) {
        clf_fiber *fiber;
        clf_spawn_options options = {.flags = CLF_SPAWN_ON_WORKER, .worker = worker};
        for (int error; (error = clf_spawn(&fiber, trim, NULL, &options));)
            REQUIRE(was_refused(error));
        REQUIRE(clf_join(fiber, NULL, CLF_FOREVER) == 0);
    }
}

static void *last(void *arg)
{
    const struct stint *stint = arg;
    audit_growth("in one runtime", run_waves_and_trim, stint->seed, stint->until);
    return NULL;
}

void run_lasting_runtime(uint64_t *seed, clf_deadline until)
{
    run_on(&(clf_options){.workers = 4, .blocking_threads = 4}, last, &(struct stint){seed, until});
}
