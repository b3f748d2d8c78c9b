/* Scheduler-heavy: spawn, yield, park, wake, steal, migration and exit on two workers, with next
 * to no work between them. Each part has its own functions, so a mixed stack matches no chain. */
#include "fiber_workload.h"

#include <semaphore.h>

enum {
    CHILDREN = 16,
    BROODS = 40,
    YIELDS = 2000,
    LOCAL_VOLLEYS = 1000,
    REMOTE_VOLLEYS = 4,
    MIGRATIONS = 2,
    BRIEF_STEPS = 60,
    LONG_STEPS = 20000, /* long enough to dwarf a spawn and a join on any CPU */
};

struct rally {
    clf_semaphore served, returned;
    int volleys;
};

static clf_fiber *spawn_on(int worker, clf_fn *fn, void *arg, uint32_t flags)
{
    clf_spawn_options options = {.flags = CLF_SPAWN_ON_WORKER | flags, .worker = (uint32_t)worker};
    return workload_spawn(fn, arg, &options);
}

static FRAME void *brief_child(void *steps)
{
    burn((unsigned)(uintptr_t)steps);
    return NULL;
}

static FRAME void spawn_and_join(void)
{
    clf_fiber *children[CHILDREN];
    for (int brood = 0; brood < BROODS; brood++) {
        for (int i = 0; i < CHILDREN; i++)
            children[i] = workload_spawn(brief_child, (void *)BRIEF_STEPS, NULL);
        for (int i = 0; i < CHILDREN; i++)
            clf_join(children[i], NULL, CLF_FOREVER);
    }
}

static FRAME void keep_yielding(void)
{
    for (int i = 0; i < YIELDS; i++)
        clf_yield();
}

static FRAME void *return_volleys(void *argument)
{
    struct rally *rally = argument;
    for (int i = 0; i < rally->volleys; i++) {
        clf_semaphore_acquire(&rally->served, CLF_FOREVER);
        clf_semaphore_release(&rally->returned);
    }
    return NULL;
}

static FRAME void serve_volleys(int worker, int volleys)
{
    struct rally rally = {.volleys = volleys};
    clf_fiber *partner = spawn_on(worker, return_volleys, &rally, 0);
    for (int i = 0; i < volleys; i++) {
        clf_semaphore_release(&rally.served);
        clf_semaphore_acquire(&rally.returned, CLF_FOREVER);
    }
    clf_join(partner, NULL, CLF_FOREVER);
}

/* Blocks its thread. A spin would use CPU time for as long as the other worker waits for a CPU. */
static FRAME void *hold_worker(void *has_left)
{
    while (sem_wait(has_left) != 0)
        continue;
    return NULL;
}

/* It yields to a fiber that blocks its worker, so only a steal by the other can resume it. */
static FRAME void *migrant(void *unused)
{
    for (int i = 0; i < MIGRATIONS; i++) {
        sem_t has_left;
        sem_init(&has_left, 0, 0);
        clf_fiber *holder = spawn_on(clf_worker_index(), hold_worker, &has_left, 0);
        clf_yield();
        sem_post(&has_left);
        clf_join(holder, NULL, CLF_FOREVER);
    }
    return unused;
}

/* The shares leave about a third of the time to remote wakes, migrations and idle workers, whose
 * cost depends on the machine's load. */
static FRAME void *local_round(void *unused)
{
    static budget_account spawning, computing, waking, yielding[2];
    int worker = clf_worker_index();
    KEEP_SHARE(&spawning, 15, spawn_and_join());
    KEEP_SHARE(&computing, 3,
               clf_join(spawn_on(worker, brief_child, (void *)LONG_STEPS, 0), NULL, CLF_FOREVER));
    KEEP_SHARE(&yielding[worker], 15, keep_yielding());
    KEEP_SHARE(&waking, 20, serve_volleys(worker, LOCAL_VOLLEYS));
    return unused;
}

static FRAME void *scheduler_root(void *unused)
{
    workload_await_second_worker();
    while (budget_is_left()) {
        clf_fiber *rounds[] = {spawn_on(0, local_round, NULL, 0),
                               spawn_on(1, local_round, NULL, 0)};
        clf_join(rounds[0], NULL, CLF_FOREVER);
        clf_join(rounds[1], NULL, CLF_FOREVER);
        serve_volleys(1, REMOTE_VOLLEYS);
        clf_join(spawn_on(0, migrant, NULL, CLF_SPAWN_MIGRATABLE), NULL, CLF_FOREVER);
    }
    return unused;
}

static void scheduler_run(void)
{
    workload_run_on_two_workers(scheduler_root);
}

/* `*` cannot match clf_switch, so a chain that ends in `*` is repeated with the switch as leaf. */
static const struct chain chains[] = {
    {ON_FIBER "brief_child", 1},
    {ON_FIBER "local_round spawn_and_join *", 1},
    {ON_FIBER "local_round spawn_and_join" SWITCHING, 0},
    {ON_FIBER "local_round keep_yielding" SWITCHING, 0},
    {ON_FIBER "local_round serve_volleys *", 1},
    {ON_FIBER "local_round serve_volleys" SWITCHING, 0},
    {ON_FIBER "local_round" SWITCHING, 0},
    {ON_FIBER "return_volleys *", 1},
    {ON_FIBER "return_volleys" SWITCHING, 0},
    {ON_FIBER "migrant" SWITCHING, 0},
    {ON_FIBER "hold_worker *", 0},
    {ON_FIBER "scheduler_root serve_volleys" SWITCHING, 0},
    {ON_FIBER "scheduler_root" SWITCHING, 0},
    {ON_FIRST_WORKER " *", 1},
    {ON_FIRST_WORKER SWITCHING, 0},
    {ON_WORKER_THREAD " *", 1},
    {ON_WORKER_THREAD SWITCHING, 0},
    {STARTING_OR_ENDING, 0},
    {0},
};

const struct workload workload_scheduler = {"scheduler", scheduler_run, chains, 1};
