/* Which worker runs a fiber: placement, stealing, pinning and migration. */
#include "runtime/sched/fibers.h"

#include <sched.h>
#include <unistd.h>

static void *report_worker(void *arg)
{
    (void)arg;
    return NUMBER(clf_worker_index());
}

FIBER_TEST(a_fiber_starts_on_the_worker_named)
{
    for (unsigned i = 0; i < 40; i++) {
        clf_spawn_options options = {.flags =
                                         CLF_SPAWN_ON_WORKER | (i < 20 ? CLF_SPAWN_MIGRATABLE : 0),
                                     .worker = i % clf_worker_count(NULL)};
        REQUIRE(join(spawn_with(report_worker, NULL, options)) == NUMBER(options.worker));
    }
}

/* Holds its worker until each of them is held. */
static void *meet(void *arrived)
{
    count_one(arrived);
    while (*(atomic_uint *)arrived < clf_worker_count(NULL))
        sched_yield();
    return NULL;
}

static void *occupy_every_worker(void *arg)
{
    atomic_uint arrived = 0;
    clf_group group = {0};
    for (unsigned i = 1; i < clf_worker_count(NULL); i++)
        spawn_into(&group, meet, &arrived, 0);
    meet(&arrived);
    join_group(&group);
    return arg;
}

FIBER_TEST_ON(idle_workers_steal_fibers_that_have_not_started, 2, 4)
{
    for (int round = 0; round < 3; round++) {
        occupy_every_worker(NULL);
        join(spawn(occupy_every_worker, NULL)); /* whose children are nested */
        clf_sleep(SOON);                        /* so that the thieves must be woken */
    }
}

static void *hold_worker(void *released)
{
    while (!*(atomic_bool *)released)
        sched_yield();
    return NULL;
}

/* Yields behind a fiber that keeps this worker, so only a thief can end the yield. */
static void *migrate_and_fail(void *arg)
{
    for (int round = 0; round < 5; round++) {
        atomic_bool released = false;
        pid_t thread = gettid();
        int worker = clf_worker_index();
        clf_fiber *self = clf_self(), *holder = spawn_on((unsigned)worker, hold_worker, &released);
        clf_yield();
        REQUIRE(gettid() != thread && clf_worker_index() != worker && clf_self() == self);
        REQUIRE(clf_join(self, NULL, CLF_FOREVER) == -EDEADLK);
        REQUIRE(clf_join(holder, NULL, CLF_NO_WAIT) == -ETIMEDOUT);
        released = true;
        join(holder);
    }
    return arg;
}

FIBER_TEST_ON(a_migratable_fiber_moves_and_its_errors_are_its_own, 2, 4)
{
    join(spawn_with(migrate_and_fail, NULL, (clf_spawn_options){.flags = CLF_SPAWN_MIGRATABLE}));
}

static _Thread_local pid_t this_thread;

static void *use_errno_across_waits(void *number)
{
    pid_t thread = this_thread = gettid();
    for (unsigned round = 0; round < 12; round++) {
        errno = 0;
        if (round % 3 == 0)
            clf_yield();
        else if (round % 3 == 1)
            clf_sleep(clf_after(100 * CLF_MICROSECOND));
        else
            join(spawn_on(round % clf_worker_count(NULL), identity, NULL));
        if ((uintptr_t)number % 2)
            REQUIRE(close(-1) == -1 && errno == EBADF);
        else
            REQUIRE(chdir("") == -1 && errno == ENOENT);
        REQUIRE(gettid() == thread && this_thread == thread);
    }
    return NULL;
}

FIBER_TEST(a_default_fiber_keeps_its_thread_and_errno)
{
    clf_group group = {0};
    for (unsigned i = 0; i < 32; i++)
        spawn_into(&group, use_errno_across_waits, NUMBER(i), 0);
    join_group(&group);
}

static void *wait_behind_a_holder(void *arg)
{
    atomic_bool *released = arg;
    pid_t thread = gettid();
    clf_fiber *holder = spawn_on((unsigned)clf_worker_index(), hold_worker, released);
    clf_yield();
    REQUIRE(*released && gettid() == thread);
    return join(holder);
}

FIBER_TEST_ON(a_started_fiber_is_not_stolen_even_from_a_busy_worker, 2, 4)
{
    atomic_bool released = false;
    clf_fiber *fiber = spawn_on(1, wait_behind_a_holder, &released);
    REQUIRE(clf_join(fiber, NULL, clf_after(10 * CLF_MILLISECOND)) == -ETIMEDOUT);
    released = true;
    join(fiber);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fiber_starts_on_the_worker_named),
        cmocka_unit_test(idle_workers_steal_fibers_that_have_not_started),
        cmocka_unit_test(a_migratable_fiber_moves_and_its_errors_are_its_own),
        cmocka_unit_test(a_default_fiber_keeps_its_thread_and_errno),
        cmocka_unit_test(a_started_fiber_is_not_stolen_even_from_a_busy_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
