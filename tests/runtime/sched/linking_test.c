/* A program that uses only coroutines links none of the scheduler. A weak reference pulls nothing
 * from an archive, so it shows what something else did. WITH_FIBERS builds the control. */
#include "support/test.h"

#include <clearfiber.h>

#pragma weak clf_after
#pragma weak clf_runtime_stop
#pragma weak clf_self
#pragma weak clf_spawn_sized
#pragma weak clf_join

#pragma weak clf_perf_labels_get
#pragma weak clf_wait_profile_stop
extern const struct clf_layout clf__layout __attribute__((weak));

static void *measure_self(clf_coro *self, void *arg)
{
    return clf_coro_stack_high_water(self) > 0 ? arg : NULL;
}

#ifdef WITH_FIBERS
static void *do_nothing(void *arg)
{
    return arg;
}
#endif

TEST(the_scheduler_is_linked_only_if_used)
{
    clf_coro *coro;
    int expected = 0;
    assert_int_equal(clf_coro_create(&coro, measure_self, NULL), 0);
    assert_ptr_equal(clf_coro_resume(coro, coro), coro);
    clf_coro_destroy(coro);
#ifdef WITH_FIBERS
    assert_int_equal(clf_run(do_nothing, NULL, NULL, NULL), 0);
    expected = 5;
#endif
    assert_int_equal(!!clf_after + !!clf_runtime_stop + !!clf_self + !!clf_spawn_sized + !!clf_join,
                     expected);
}

TEST(the_observers_are_linked_along_with_the_scheduler)
{
    assert_int_equal(!!clf_perf_labels_get + !!clf_wait_profile_stop + !!&clf__layout,
                     clf_spawn_sized ? 3 : 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scheduler_is_linked_only_if_used),
        cmocka_unit_test(the_observers_are_linked_along_with_the_scheduler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
