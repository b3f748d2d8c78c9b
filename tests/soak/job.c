#include "soak/scenes.h"

static const char *const labels[] = {NULL, "red", "green", "blue"};
static clf_key key;

clf_deadline any_deadline(uint64_t *seed)
{
    unsigned choice = random_below(seed, 8);
    if (choice == 0)
        return CLF_NO_WAIT;
    return choice < 4 ? CLF_FOREVER : clf_after(random_below(seed, 1000000));
}

bool must_retry(long result)
{
    if (result != -ETIMEDOUT)
        return was_refused(result);
    count(TIMEOUTS, 1);
    return true;
}

void pause_up_to(unsigned microseconds, uint64_t *seed)
{
    REQUIRE(clf_sleep(clf_after(random_below(seed, microseconds) * CLF_MICROSECOND)) == 0);
}

static void note_run(void *job)
{
    ((struct job *)job)->runs++;
    count(RUNS, 1);
}

static void *run_job(void *arg)
{
    struct job *job = arg;
    int home = clf_worker_index();
    /* The key's destructor notes the run, so that one lost or doubled shows too. */
    int error = clf_local_set(key, job);
    REQUIRE(!error || was_refused(error));
    job->fn(job->arg, &job->seed);
    REQUIRE(job->may_migrate || clf_worker_index() == home);
    count(MIGRATIONS, clf_worker_index() != home);
    if (error)
        note_run(job);
    return job;
}

void job_start(struct job *job, void (*fn)(void *arg, uint64_t *seed), void *arg, uint64_t *seed)
{
    *job = (struct job){.fn = fn, .arg = arg, .seed = random_below(seed, -1U)};
    job->may_migrate = random_below(seed, 2);
    clf_spawn_options options = {.label = labels[random_below(seed, 4)],
                                 .stack_size = random_below(seed, 4) ? 0 : 128 << 10,
                                 .flags = job->may_migrate ? CLF_SPAWN_MIGRATABLE : 0};
    options.priority = random_below(seed, 2) ? CLF_PRIORITY_NORMAL : (int)random_below(seed, 3);
    if (clf_self() && random_below(seed, 3) == 0) {
        options.flags |= CLF_SPAWN_ON_WORKER;
        options.worker = random_below(seed, clf_worker_count(NULL));
    }
    for (int error; (error = clf_spawn(&job->fiber, run_job, job, &options));)
        REQUIRE(was_refused(error) && !job->fiber);
    count(SPAWNS, 1);
}

void job_cancel(struct job *job)
{
    REQUIRE(clf_cancel(job->fiber) == 0);
    count(CANCELS, 1);
}

void job_join(struct job *job)
{
    void *result;
    uint64_t seed = clf_fiber_id(job->fiber); /* the job's own is in use */
    for (int error; (error = clf_join(job->fiber, &result, any_deadline(&seed)));)
        REQUIRE(error == -ETIMEDOUT && must_retry(error));
    REQUIRE(result == job && job->runs == 1);
}

static void *use_labels_and_io(void *arg)
{
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++)
        REQUIRE(clf_set_label(labels[i]) == 0);
    close_under_waiters(&(uint64_t){0});
    use_every_tool();
    return arg;
}

static void *never_run(clf_coro *self, void *arg)
{
    (void)self;
    return arg;
}

/* The pool reuses the descriptor of a slab, and never frees it. This makes more than enough. */
static void use_many_slabs(void)
{
    static clf_coro *coros[16][128];
    for (size_t size = 0; size < 16; size++) {
        clf_coro_options options = {.stack_size = CLF_STACK_SIZE_MIN << size / 2,
                                    .flags = size % 2 ? CLF_CORO_NO_GUARD : 0};
        for (size_t i = 0; i < 128; i++)
            REQUIRE(clf_coro_create(&coros[size][i], never_run, &options) == 0);
    }
    for (size_t size = 0; size < 16; size++)
        for (size_t i = 0; i < 128; i++)
            clf_coro_destroy(coros[size][i]);
}

void use_all_that_lasts(void)
{
    REQUIRE(clf_key_create(&key, note_run) == 0);
    REQUIRE(clf_run(use_labels_and_io, NULL, NULL, &(clf_options){.workers = 2}) == 0);
    use_many_slabs();
}
