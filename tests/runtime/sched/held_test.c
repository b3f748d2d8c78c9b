/* Fibers that are not on a held worker must not be made to wait for it. */
#include "runtime/sched/fibers.h"
#include "sched/wait.h"

#include <sched.h>

static atomic_bool is_held;

static void *hold(void *unused)
{
    for (is_held = true; is_held;)
        sched_yield();
    return unused;
}

static clf_fiber *hold_worker(unsigned worker)
{
    clf_fiber *holder = spawn_on(worker, hold, NULL);
    while (!is_held)
        clf_yield();
    return holder;
}

static void release_worker(clf_fiber *holder)
{
    is_held = false;
    join(holder);
}

static clf_mutex mutex;

static void *lock_within(void *milliseconds)
{
    clf_deadline deadline =
        milliseconds ? clf_after((intptr_t)milliseconds * CLF_MILLISECOND) : CLF_FOREVER;
    REQUIRE(clf_mutex_lock(&mutex, deadline) == 0);
    clf_mutex_unlock(&mutex);
    return NULL;
}

static void *unlock_under_waiter(void *unused)
{
    REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == 0);
    clf_fiber *first = once_parked(spawn_on(1, lock_within, NULL));
    clf_fiber *holder = hold_worker(1);
    clf_fiber *second = spawn_on(0, lock_within, NUMBER(5));
    clf_yield(); /* the second has one turn, and however early its timer fires, no other */
    clf_mutex_unlock(&mutex); /* wakes the first, which cannot run */
    join(second);
    release_worker(holder);
    join(first);
    return unused;
}

TEST(a_lock_does_not_time_out_on_a_free_mutex)
{
    run_on(2, unlock_under_waiter, NULL);
}

/* A saturated worker, with the other as its latest review's choice. */
static void pretend_to_be_overloaded(void)
{
    struct clf_worker *here = clf__here(), *there = &here->runtime->workers[!here->index];
    int64_t now = clf__now(), one = 1 << 20, far_off = now + 3600 * CLF_SECOND;
    here->load.averages[CLF_BUSY] = one;
    there->load.averages[CLF_BUSY] = 0;
    here->load.averaged_at = there->load.averaged_at = far_off; /* so that they do not decay */
    here->load.lighter = there;
    clf_self()->load = (int32_t)(one / 4);
    clf_self()->load_at = now;
}

FIBER_TEST_ON(nothing_is_rebalanced_onto_it, 2)
{
    clf_fiber *holder = hold_worker(1);
    REQUIRE(clf_sleep(clf_after(2 * CLF_HELD_NS)) == 0);
    pretend_to_be_overloaded();
    REQUIRE(!clf__load_choose_move(clf_self()));
    release_worker(holder);
    do
        pretend_to_be_overloaded();
    while (!clf_rebalance());
    REQUIRE(clf_worker_index() == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_does_not_time_out_on_a_free_mutex),
        cmocka_unit_test(nothing_is_rebalanced_onto_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
