/* Who gets a mutex, and when. */
#include "runtime/sync/scene.h"

static clf_mutex mutex;
static int turns;

/* Returns its turn, or an error. */
static int take_turn(void)
{
    int error = clf_mutex_lock(&mutex, CLF_FOREVER);
    if (error)
        return error;
    int turn = turns++;
    clf_mutex_unlock(&mutex);
    return turn;
}
CALLER(taker, take_turn())

static void hold(void)
{
    turns = 0;
    REQUIRE(clf_mutex_lock(&mutex, CLF_NO_WAIT) == 0);
}

static void lock_twice(void)
{
    hold();
    REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == -EDEADLK);
    REQUIRE(clf_mutex_lock(&mutex, CLF_NO_WAIT) == -EDEADLK);
    clf_mutex_unlock(&mutex);
}

TEST(a_thread_cannot_lock_twice)
{
    lock_twice();
}

SCENE(a_fiber_cannot_lock_twice)
{
    lock_twice();
}

SCENE(waiters_keep_their_order_when_one_leaves)
{
    hold();
    clf_fiber *first = park(taker, NULL), *leaver = park(taker, NULL), *last = park(taker, NULL);
    REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == -EDEADLK);
    clf_cancel(leaver);
    clf_mutex_unlock(&mutex);
    REQUIRE(result_of(first) == 0 && result_of(leaver) == -ECANCELED && result_of(last) == 1);
}

SCENE(an_overtaken_waiter_is_next)
{
    hold();
    clf_fiber *first = park(taker, NULL), *second = park(taker, NULL);
    clf_mutex_unlock(&mutex);
    hold();
    REQUIRE(still_waits(first));
    clf_mutex_unlock(&mutex);
    REQUIRE(clf_mutex_lock(&mutex, CLF_NO_WAIT) == -ETIMEDOUT);
    REQUIRE(result_of(first) == 0 && result_of(second) == 1);
}

SCENE(a_waiter_cancelled_once_woken_strands_nobody)
{
    for (int is_overtaken = 0; is_overtaken <= 1; is_overtaken++) {
        hold();
        clf_fiber *first = park(taker, NULL), *second = park(taker, NULL);
        clf_mutex_unlock(&mutex);
        clf_cancel(first);
        if (is_overtaken)
            hold();
        REQUIRE(result_of(first) == (is_overtaken ? -ECANCELED : 0));
        if (is_overtaken)
            clf_mutex_unlock(&mutex);
        REQUIRE(result_of(second) == !is_overtaken);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_cannot_lock_twice),
        cmocka_unit_test(a_fiber_cannot_lock_twice),
        cmocka_unit_test(waiters_keep_their_order_when_one_leaves),
        cmocka_unit_test(an_overtaken_waiter_is_next),
        cmocka_unit_test(a_waiter_cancelled_once_woken_strands_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
