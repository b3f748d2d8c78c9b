/* Unwinding on request in C, built with -fexceptions. */
#include "support/child.h"
#include "support/test.h"

#include <clearfiber.h>
#include <fenv.h>
#include <pthread.h>

/* musl keeps a thread's cleanup handlers in a list, which no unwinder knows. */
#ifndef __GLIBC__
#undef pthread_cleanup_push
#undef pthread_cleanup_pop
#define pthread_cleanup_push(handler, amount) (void)(handler), (void)(amount)
#define pthread_cleanup_pop(runs) (void)(runs)
#define BY_HANDLER 0
#else
#define BY_HANDLER 10
#endif

static int cleaned;

static void count_variable(const int *amount)
{
    cleaned += *amount;
}

static void count_handler(void *amount)
{
    count_variable(amount);
}

static void *hold_resources(clf_coro *self, void *arg)
{
    static int ten = 10;
    __attribute__((cleanup(count_variable), unused)) int one = 1;
    fesetround(FE_UPWARD);
    pthread_cleanup_push(count_handler, &ten);
    clf_coro_suspend(self, arg);
    pthread_cleanup_pop(0);
    return arg;
}

static clf_coro *suspended_holder(void)
{
    clf_coro *coro;
    clf_coro_options options = {.flags = CLF_CORO_OWN_FP};
    assert_int_equal(clf_coro_create(&coro, hold_resources, &options), 0);
    clf_coro_resume(coro, NULL);
    cleaned = 0;
    return coro;
}

TEST(unwinding_runs_cleanup_handlers_once)
{
    clf_coro *coro = suspended_holder();
    clf_coro_unwind(coro);
    clf_coro_unwind(coro);
    assert_true(clf_coro_done(coro));
    assert_int_equal(cleaned, 1 + BY_HANDLER);
    assert_int_equal(fegetround(), FE_TONEAREST);
    clf_coro_destroy(coro);
}

TEST(destroying_runs_none)
{
    clf_coro_destroy(suspended_holder());
    assert_int_equal(cleaned, 0);
}

static void *unwind_self(clf_coro *self, void *arg)
{
    clf_coro_unwind(self);
    return arg;
}

static void unwind_a_running_coroutine(void)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, unwind_self, NULL) == 0);
    clf_coro_resume(coro, NULL);
}

TEST(a_running_coroutine_cannot_be_unwound)
{
    child_must_abort(unwind_a_running_coroutine, "clf_coro_unwind");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unwinding_runs_cleanup_handlers_once),
        cmocka_unit_test(destroying_runs_none),
        cmocka_unit_test(a_running_coroutine_cannot_be_unwound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
