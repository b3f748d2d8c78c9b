/* The spin lock. */
#include "base/lock.h"
#include "support/child.h"
#include "support/test.h"

#include <pthread.h>
#include <sched.h>

static struct clf_lock lock;
static unsigned long guarded;

static void *add(void *count)
{
    for (uintptr_t i = 0; i < (uintptr_t)count; i++) {
        clf__lock(&lock);
        guarded++;
        clf__unlock(&lock);
    }
    return NULL;
}

TEST(it_excludes_and_is_left_zeroed)
{
    pthread_t threads[4];
    guarded = 0;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add, (void *)50000), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(guarded, 50000 * COUNT_OF(threads));
    assert_int_equal(lock.word, 0);
}

TEST(a_waiter_marks_it_so_that_the_holder_cannot_take_it_straight_back)
{
    pthread_t waiter;
    clf__lock(&lock);
    assert_int_equal(pthread_create(&waiter, NULL, add, (void *)1), 0);
    while (!lock.wanted)
        sched_yield();
    clf__unlock(&lock);
    assert_int_equal(pthread_join(waiter, NULL), 0);
    assert_int_equal(lock.word, 0);
}

TEST(a_waiter_that_does_not_run_stops_nobody)
{
    lock.wanted = 1;
    clf__lock(&lock);
    assert_true(lock.held && !lock.wanted); /* so it took the slow path */
    clf__unlock(&lock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_excludes_and_is_left_zeroed),
        cmocka_unit_test(a_waiter_marks_it_so_that_the_holder_cannot_take_it_straight_back),
        cmocka_unit_test(a_waiter_that_does_not_run_stops_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
