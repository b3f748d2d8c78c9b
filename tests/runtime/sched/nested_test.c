/* Coroutines that fibers resume, and whose floating-point state applies. */
#include "runtime/sched/fibers.h"

#include <fenv.h>
#include <string.h>

static void run_coroutine(clf_coro_fn *fn, void *arg, uint64_t flags)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, fn, &(clf_coro_options){.flags = flags}) == 0);
    while (!clf_coro_done(coro))
        REQUIRE(clf_coro_resume(coro, arg) == arg);
    clf_coro_destroy(coro);
}

static void *wait_at_depth(clf_coro *self, void *depth)
{
    clf_fiber *fiber = clf_self();
    REQUIRE(fiber && strcmp(clf_label(), "outer") == 0);
    clf_yield();
    if (depth)
        run_coroutine(wait_at_depth, NUMBER((uintptr_t)depth - 1), 0);
    REQUIRE(clf_sleep(clf_after(100 * CLF_MICROSECOND)) == 0);
    clf_coro_suspend(self, depth);
    REQUIRE(join(spawn(identity, self)) == self && clf_self() == fiber);
    return depth;
}

static void *nest(void *depth)
{
    run_coroutine(wait_at_depth, depth, 0);
    return NULL;
}

FIBER_TEST(a_nested_coroutine_parks_its_whole_fiber)
{
    clf_group group = {0};
    clf_set_label("outer");
    for (unsigned i = 0; i < 24; i++)
        spawn_into(&group, nest, NUMBER(i % 3), i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
    join_group(&group);
}

static void *relabel_and_await_cancel(clf_coro *self, void *arg)
{
    (void)self;
    clf_set_label("inner");
    return await_cancel(arg);
}

static void *be_cancelled_inside(void *arg)
{
    run_coroutine(relabel_and_await_cancel, NULL, 0);
    REQUIRE(clf_cancelled() && strcmp(clf_label(), "inner") == 0);
    return arg;
}

FIBER_TEST(a_cancel_reaches_a_nested_wait)
{
    cancel_and_join(once_parked(spawn(be_cancelled_inside, NULL)));
}

/* By arithmetic as well as by asking: on x86_64, fegetround reads only the x87 unit. */
static bool rounds(int mode)
{
    volatile double one = 1, tiny = 0x1p-80;
    volatile double above = one + tiny, below = one - tiny;
    return fegetround() == mode && (above > one) == (mode == FE_UPWARD) &&
           (below < one) == (mode == FE_DOWNWARD);
}

static void keep_mode(int mode)
{
    for (int round = 0; round < 5; round++) {
        clf_yield();
        REQUIRE(rounds(mode));
        clf_sleep(clf_after(100 * CLF_MICROSECOND));
        REQUIRE(rounds(mode));
        join(spawn(identity, NULL));
        REQUIRE(rounds(mode));
    }
}

static void *round_upward(clf_coro *self, void *arg)
{
    (void)self;
    fesetround(FE_UPWARD);
    keep_mode(FE_UPWARD);
    return arg;
}

/* `traits`: 1 for a mode of the fiber's own, 2 for a coroutine with another. */
static void *use_modes(void *traits)
{
    int mode = (uintptr_t)traits & 1 ? FE_DOWNWARD : FE_TONEAREST;
    REQUIRE(rounds(FE_TONEAREST));
    fesetround(mode);
    if ((uintptr_t)traits & 2)
        run_coroutine(round_upward, NULL, CLF_CORO_OWN_FP);
    keep_mode(mode);
    return NULL;
}

FIBER_TEST(a_rounding_mode_stays_with_its_owner)
{
    clf_group group = {0};
    for (unsigned i = 0; i < 16; i++)
        spawn_into(&group, use_modes, NUMBER(i),
                   (i & 1 ? CLF_SPAWN_OWN_FP : 0U) | (i & 4 ? CLF_SPAWN_MIGRATABLE : 0U));
    join_group(&group);
    REQUIRE(rounds(FE_TONEAREST));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nested_coroutine_parks_its_whole_fiber),
        cmocka_unit_test(a_cancel_reaches_a_nested_wait),
        cmocka_unit_test(a_rounding_mode_stays_with_its_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
