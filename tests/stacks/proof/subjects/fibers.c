/* Takes fibers through the scheduler, once from each of two workers. Nothing depends on timing:
 * to keep a worker busy, a fiber blocks its thread, which also costs no steps. */
#include "subject.h"

#include <errno.h>
#include <semaphore.h>

#define FIBER " clf_fiber_main *" ROOT
#define MILLISECOND ((int64_t)1000000)
#define SECOND (1000 * MILLISECOND)

static clf_semaphore permit;
static sem_t thread_may_go_on[2];

static int other_worker(void)
{
    return 1 - clf_worker_index();
}

static clf_fiber *spawn_on(int worker, clf_fn *fn, uint32_t flags)
{
    clf_fiber *fiber;
    clf_spawn_options options = {.flags = CLF_SPAWN_ON_WORKER | flags, .worker = (uint32_t)worker};
    REQUIRE(clf_spawn(&fiber, fn, NULL, &options) == 0);
    return fiber;
}

/* The new fiber runs only after the caller has yielded or parked. */
static clf_fiber *spawn_here(clf_fn *fn)
{
    return spawn_on(clf_worker_index(), fn, 0);
}

static void join(clf_fiber *fiber)
{
    REQUIRE(clf_join(fiber, NULL, CLF_FOREVER) == 0);
}

PROOF_FRAME static void *hold_worker(void *unused)
{
    REQUIRE(sem_wait(&thread_may_go_on[clf_worker_index()]) == 0);
    return unused;
}

static void free_other_worker(void)
{
    REQUIRE(sem_post(&thread_may_go_on[other_worker()]) == 0);
}

PROOF_FRAME static void *give(void *unused)
{
    clf_semaphore_release(&permit);
    proof_expect("give" FIBER);
    return unused;
}

PROOF_FRAME static void take(clf_deadline deadline, int expected)
{
    struct canary canary;
    canary_set(&canary);
    REQUIRE(clf_semaphore_acquire(&permit, deadline) == expected);
    REQUIRE(canary_lives(&canary));
}

PROOF_FRAME static void yield_and_wake_locally(void)
{
    clf_yield();
    proof_expect("yield_and_wake_locally play" FIBER);
    clf_release(spawn_here(give));
    take(CLF_FOREVER, 0);
    proof_expect("yield_and_wake_locally play" FIBER);
}

PROOF_FRAME static void *give_from_afar(void *unused)
{
    clf_release(spawn_on(other_worker(), give, 0));
    return unused;
}

static void *let_time_pass(void *unused)
{
    subject_let_time_pass(10 * MILLISECOND);
    return unused;
}

/* One wait is ended by the other worker, and one by its timer. */
PROOF_FRAME static void timed_waits(void)
{
    clf_release(spawn_here(give_from_afar));
    take(clf_after(60 * SECOND), 0);
    proof_expect("timed_waits play" FIBER);
    clf_release(spawn_here(let_time_pass));
    take(clf_after(MILLISECOND), -ETIMEDOUT);
    proof_expect("timed_waits play" FIBER);
}

PROOF_FRAME static void *park_the_fiber(clf_coro *self, void *value)
{
    (void)self;
    take(CLF_FOREVER, 0);
    proof_expect("park_the_fiber *" ROOT);
    return value;
}

PROOF_FRAME static void nested_coroutine(void)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, park_the_fiber, NULL) == 0);
    clf_release(spawn_here(give));
    REQUIRE(clf_coro_resume(coro, &permit) == &permit);
    proof_expect("nested_coroutine play" FIBER);
    clf_coro_destroy(coro);
}

PROOF_FRAME static void *stolen(void *thief)
{
    REQUIRE(clf_worker_index() == *(int *)thief);
    proof_expect("stolen" FIBER);
    free_other_worker();
    return NULL;
}

static void be_stolen_from(void)
{
    int thief = other_worker();
    REQUIRE(clf_spawn(NULL, stolen, &thief, NULL) == 0);
    hold_worker(NULL);
}

PROOF_FRAME static void *give_from_afar_and_hold(void *unused)
{
    give_from_afar(unused);
    return hold_worker(unused);
}

/* Leaves by a yield and a steal, and comes back by a park and a wake. */
PROOF_FRAME static void *migrate(void *unused)
{
    int home = clf_worker_index();
    clf_release(spawn_here(hold_worker));
    clf_yield();
    REQUIRE(clf_worker_index() != home);
    proof_expect("migrate" FIBER);
    free_other_worker();

    clf_release(spawn_here(give_from_afar_and_hold));
    take(CLF_FOREVER, 0);
    REQUIRE(clf_worker_index() == home);
    proof_expect("migrate" FIBER);
    free_other_worker();
    return unused;
}

PROOF_FRAME static void *play(void *unused)
{
    yield_and_wake_locally();
    timed_waits();
    nested_coroutine();
    be_stolen_from();
    join(spawn_on(clf_worker_index(), migrate, CLF_SPAWN_MIGRATABLE));
    proof_expect("play" FIBER);
    return unused;
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* Filling a worker's caches takes more steps than the scenes, and switches nowhere. */
PROOF_FRAME static void *warm_up_and_check(void *unused)
{
    proof_run();
    subject_fill_the_pool();
    clf_release(spawn_here(do_nothing));
    proof_step();
    return unused;
}

/* Emptying the caches at exit is as slow, so it runs unstepped too. */
PROOF_FRAME static void *stop_checking(void *unused)
{
    proof_run();
    return unused;
}

PROOF_FRAME static void *direct(void *unused)
{
    warm_up_and_check(NULL);
    join(spawn_on(1, warm_up_and_check, 0));
    join(spawn_on(0, play, 0));
    join(spawn_on(1, play, 0));
    proof_expect("direct" FIBER);
    clf_release(spawn_on(1, stop_checking, 0));
    proof_run();
    return unused;
}

int main(void)
{
    proof_run();
    subject_handle_signals();
    for (size_t i = 0; i < 2; i++)
        REQUIRE(sem_init(&thread_may_go_on[i], 0, 0) == 0);
    subject_fill_the_pool();
    proof_follow_next_thread();
    proof_step();
    REQUIRE(clf_run(direct, NULL, NULL, &(clf_options){.workers = 2}) == 0);
    return 0;
}
