/* Calls that happen once, and futures. */
#include "runtime/sync/scene.h"

static clf_semaphore gate;
static int calls;

static int pass_gate(void *arg)
{
    (void)arg;
    calls++;
    return clf_semaphore_acquire(&gate, CLF_FOREVER);
}
CALLER(caller, clf_once_call(arg, pass_gate, NULL, CLF_FOREVER))

SCENE(after_an_error_the_next_caller_tries_until_one_succeeds)
{
    clf_once once = {0};
    clf_fiber *failing = park(caller, &once), *next = park(caller, &once),
              *last = park(caller, &once);
    REQUIRE(calls == 1);
    clf_cancel(failing);
    REQUIRE(result_of(failing) == -ECANCELED && still_waits(next) && still_waits(last));
    REQUIRE(calls == 2);
    clf_semaphore_release(&gate);
    REQUIRE(result_of(next) == 0 && result_of(last) == 0);
    REQUIRE(on_another_fiber(caller, &once) == 0 && calls == 2);
}

static int recurse(void *once)
{
    REQUIRE(clf_once_call(once, recurse, once, CLF_FOREVER) == -EDEADLK);
    return -EIO;
}

SCENE(a_call_from_within_is_refused)
{
    clf_once once = {0};
    for (int attempt = 0; attempt < 2; attempt++)
        REQUIRE(clf_once_call(&once, recurse, &once, CLF_FOREVER) == -EIO);
}

static void *getter(void *future)
{
    void *value;
    REQUIRE(clf_future_get(future, &value, CLF_FOREVER) == 0);
    return value;
}

SCENE(every_getter_has_the_first_value)
{
    clf_future future = {0};
    clf_fiber *first = park(getter, &future), *second = park(getter, &future);
    REQUIRE(clf_future_set(&future, (void *)7) == 0);
    REQUIRE(clf_future_set(&future, (void *)8) == -EALREADY);
    REQUIRE(result_of(first) == 7 && result_of(second) == 7);
    REQUIRE(on_another_fiber(getter, &future) == 7);
    REQUIRE(clf_future_get(&future, NULL, CLF_NO_WAIT) == 0);
}

TEST(null_is_a_value)
{
    clf_future future = {0};
    assert_int_equal(clf_future_set(&future, NULL), 0);
    assert_int_equal(clf_future_set(&future, &future), -EALREADY);
    assert_null(getter(&future));
}

/* The set has ended every wait, though the getters have yet to run. */
SCENE(a_future_may_be_freed_once_set)
{
    clf_future future = {0};
    clf_fiber *first = park(getter, &future), *second = park(getter, &future);
    REQUIRE(clf_future_set(&future, (void *)7) == 0);
    future = (clf_future){0};
    REQUIRE(result_of(first) == 7 && result_of(second) == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_an_error_the_next_caller_tries_until_one_succeeds),
        cmocka_unit_test(a_call_from_within_is_refused),
        cmocka_unit_test(every_getter_has_the_first_value),
        cmocka_unit_test(null_is_a_value),
        cmocka_unit_test(a_future_may_be_freed_once_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
