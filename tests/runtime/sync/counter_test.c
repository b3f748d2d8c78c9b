/* Semaphores and wait groups. */
#include "runtime/sync/scene.h"

CALLER(acquirer, clf_semaphore_acquire(arg, CLF_FOREVER))
CALLER(waiter, clf_waitgroup_wait(arg, CLF_FOREVER))

TEST(permits_are_counted)
{
    clf_semaphore semaphore;
    clf_semaphore_init(&semaphore, 2);
    clf_semaphore_release(&semaphore);
    for (int i = 0; i < 3; i++)
        assert_int_equal(clf_semaphore_acquire(&semaphore, CLF_NO_WAIT), 0);
    assert_int_equal(clf_semaphore_acquire(&semaphore, CLF_NO_WAIT), -ETIMEDOUT);
}

SCENE(permits_go_to_waiters_in_order)
{
    clf_semaphore semaphore = {0};
    clf_fiber *fibers[3];
    for (int i = 0; i < 3; i++)
        fibers[i] = park(acquirer, &semaphore);
    for (int i = 0; i < 3; i++) {
        REQUIRE(still_waits(fibers[i]));
        clf_semaphore_release(&semaphore);
        REQUIRE(clf_semaphore_acquire(&semaphore, CLF_NO_WAIT) == -ETIMEDOUT);
        REQUIRE(result_of(fibers[i]) == 0);
    }
}

SCENE(a_cancelled_waiter_leaves_the_permit)
{
    clf_semaphore semaphore = {0};
    clf_fiber *leaver = park(acquirer, &semaphore);
    clf_cancel(leaver);
    clf_semaphore_release(&semaphore);
    REQUIRE(result_of(leaver) == -ECANCELED);
    REQUIRE(clf_semaphore_acquire(&semaphore, CLF_NO_WAIT) == 0);
}

SCENE(a_wait_group_ends_every_wait_at_zero_and_can_be_reused)
{
    clf_waitgroup group = {0};
    for (int round = 0; round < 2; round++) {
        clf_waitgroup_add(&group, 0);
        REQUIRE(clf_waitgroup_wait(&group, CLF_NO_WAIT) == 0);
        clf_waitgroup_add(&group, 2);
        clf_fiber *first = park(waiter, &group), *second = park(waiter, &group);
        clf_waitgroup_done(&group);
        clf_waitgroup_add(&group, 1);
        clf_waitgroup_done(&group);
        REQUIRE(still_waits(first) && still_waits(second));
        clf_waitgroup_done(&group);
        REQUIRE(result_of(first) == 0 && result_of(second) == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(permits_are_counted),
        cmocka_unit_test(permits_go_to_waiters_in_order),
        cmocka_unit_test(a_cancelled_waiter_leaves_the_permit),
        cmocka_unit_test(a_wait_group_ends_every_wait_at_zero_and_can_be_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
