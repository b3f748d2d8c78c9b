/* Floating-point control state: shared by default, a coroutine's own on request. */
#include "block.h"
#include "support/child.h"
#include "support/test.h"

#include <clearfiber.h>
#include <fenv.h>
#include <pthread.h>

/* By arithmetic as well as by asking: on x86_64, fegetround reads only the x87 unit. */
static bool rounds(int mode)
{
    volatile double one = 1, tiny = 0x1p-80;
    volatile double above = one + tiny, below = one - tiny;
    return fegetround() == mode && (above > one) == (mode == FE_UPWARD) &&
           (below < one) == (mode == FE_TOWARDZERO || mode == FE_DOWNWARD);
}

static clf_coro *next;

static void *keep_mode(clf_coro *self, void *mode)
{
    fesetround(*(int *)mode);
    for (int turn = 0; turn < 2; turn++) {
        clf_coro *to = next;
        next = NULL;
        static int upward = FE_UPWARD;
        if (to)
            clf_coro_transfer(self, to, &upward);
        else
            clf_coro_suspend(self, NULL);
        REQUIRE(rounds(*(int *)mode));
    }
    return NULL;
}

/* The library chooses between two ways of switching by the CPU's maker. Both are tested. */
static bool always_loads;

static clf_coro *create(clf_coro_fn *fn, uint64_t flags)
{
    clf_coro *coro;
    assert_int_equal(clf_coro_create(&coro, fn, &(clf_coro_options){.flags = flags}), 0);
    ((struct clf_block *)(void *)coro)->always_loads_fp = always_loads;
    return coro;
}

static int toward_zero = FE_TOWARDZERO;

TEST(the_mode_is_shared_by_default)
{
    clf_coro *coro = create(keep_mode, 0);
    clf_coro_resume(coro, &toward_zero);
    assert_true(rounds(FE_TOWARDZERO));
    fesetround(FE_TONEAREST);
    clf_coro_destroy(coro);
}

static void *resume_rounding_down(void *coro)
{
    fesetround(FE_DOWNWARD);
    clf_coro_resume(coro, NULL);
    REQUIRE(rounds(FE_DOWNWARD));
    return NULL;
}

TEST(each_keeps_its_own_mode_across_threads_and_exit)
{
    clf_coro *coro = create(keep_mode, CLF_CORO_OWN_FP);
    clf_coro_resume(coro, &toward_zero);
    assert_true(rounds(FE_TONEAREST));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, resume_rounding_down, coro), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    clf_coro_resume(coro, NULL);
    assert_true(clf_coro_done(coro));
    assert_true(rounds(FE_TONEAREST));
    clf_coro_destroy(coro);
}

TEST(a_transfer_hands_on_the_resumers_mode)
{
    clf_coro *first = create(keep_mode, CLF_CORO_OWN_FP);
    clf_coro *second = next = create(keep_mode, CLF_CORO_OWN_FP);
    clf_coro_resume(first, &toward_zero);
    assert_true(rounds(FE_TONEAREST));
    clf_coro_resume(first, NULL);
    clf_coro_resume(second, NULL);
    assert_true(rounds(FE_TONEAREST));
    clf_coro_destroy(first);
    clf_coro_destroy(second);
}

static void *starts_upward(clf_coro *self, void *arg)
{
    (void)arg;
    return rounds(FE_UPWARD) ? self : NULL;
}

TEST(the_first_mode_is_the_creators)
{
    fesetround(FE_UPWARD);
    clf_coro *coro = create(starts_upward, CLF_CORO_OWN_FP);
    fesetround(FE_TONEAREST);
    assert_ptr_equal(clf_coro_resume(coro, NULL), coro);
    assert_true(rounds(FE_TONEAREST));
    clf_coro_destroy(coro);
}

static void *be_inexact(clf_coro *self, void *mode)
{
    fesetround(*(int *)mode);
    volatile double third = 1;
    (void)third;
    for (int turn = 0; turn < 100; turn++) {
        clf_coro_suspend(self, NULL);
        third /= 3;
    }
    return NULL;
}

/* Changing the sticky flags is what makes a switch slow on Intel's CPUs. */
TEST(a_switch_that_compares_leaves_the_sticky_flags_alone)
{
    static int modes[] = {FE_TONEAREST, FE_TOWARDZERO};
    for (size_t i = 0; i < 2; i++) {
        clf_coro *coro = create(be_inexact, CLF_CORO_OWN_FP);
        ((struct clf_block *)(void *)coro)->always_loads_fp = false;
        clf_coro_resume(coro, &modes[i]);
        feclearexcept(FE_ALL_EXCEPT);
        clf_coro_resume(coro, NULL);
        assert_true(fetestexcept(FE_INEXACT));
        assert_true(rounds(FE_TONEAREST));
        clf_coro_destroy(coro);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mode_is_shared_by_default),
        cmocka_unit_test(each_keeps_its_own_mode_across_threads_and_exit),
        cmocka_unit_test(a_transfer_hands_on_the_resumers_mode),
        cmocka_unit_test(the_first_mode_is_the_creators),
        cmocka_unit_test(a_switch_that_compares_leaves_the_sticky_flags_alone),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    always_loads = true;
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
