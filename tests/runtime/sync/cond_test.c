/* Whom a condition variable wakes. Each unlock also checks that the mutex is held. */
#include "runtime/sync/scene.h"

#include <string.h>

static clf_mutex mutex;
static clf_cond cond;

static int wait_until(clf_deadline deadline)
{
    REQUIRE(clf_mutex_lock(&mutex, CLF_FOREVER) == 0);
    int result = clf_cond_wait(&cond, &mutex, deadline);
    clf_mutex_unlock(&mutex);
    return result;
}
CALLER(waiter, wait_until(CLF_FOREVER))

SCENE(a_signal_wakes_one_and_a_broadcast_all)
{
    clf_fiber *first = park(waiter, NULL), *second = park(waiter, NULL),
              *third = park(waiter, NULL);
    clf_cond_signal(&cond);
    REQUIRE(result_of(first) == 0 && still_waits(second) && still_waits(third));
    clf_cond_broadcast(&cond);
    REQUIRE(result_of(second) == 0 && result_of(third) == 0);
}

SCENE(a_signal_is_not_kept)
{
    clf_cond_signal(&cond);
    clf_cond_broadcast(&cond);
    REQUIRE(wait_until(SOON) == -ETIMEDOUT);
}

SCENE(a_failed_wait_consumes_no_signal)
{
    clf_fiber *leaver = park(waiter, NULL), *behind = park(waiter, NULL);
    clf_cancel(leaver);
    clf_cond_signal(&cond);
    REQUIRE(result_of(leaver) == -ECANCELED && result_of(behind) == 0);
}

SCENE(a_signal_before_a_cancel_is_reported)
{
    clf_fiber *fiber = park(waiter, NULL);
    clf_cond_signal(&cond);
    clf_cancel(fiber);
    REQUIRE(result_of(fiber) == 0);
}

SCENE(a_cancelled_waiter_waits_for_its_mutex)
{
    clf_fiber *fiber = park(waiter, NULL);
    REQUIRE(clf_mutex_lock(&mutex, CLF_NO_WAIT) == 0);
    clf_cancel(fiber);
    REQUIRE(still_waits(fiber) && strcmp(clf_wait_reason(fiber), "mutex") == 0);
    clf_cancel(fiber);
    REQUIRE(still_waits(fiber));
    clf_mutex_unlock(&mutex);
    REQUIRE(result_of(fiber) == -ECANCELED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_wakes_one_and_a_broadcast_all),
        cmocka_unit_test(a_signal_is_not_kept),
        cmocka_unit_test(a_failed_wait_consumes_no_signal),
        cmocka_unit_test(a_signal_before_a_cancel_is_reported),
        cmocka_unit_test(a_cancelled_waiter_waits_for_its_mutex),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
