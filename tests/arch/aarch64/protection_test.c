/* BTI and PAC are really enforced in this build, so the other tests' passing means something. */
#include "block.h"
#include "support/child.h"
#include "support/test.h"

#include <clearfiber.h>

#include <execinfo.h>
#include <signal.h>
#include <unwind.h>

#define FRAME __attribute__((noipa))
#define ADDRESS_BITS 48
#define INSTRUCTION_SIZE 4

static clf_coro *create(clf_coro_fn *fn)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, fn, NULL) == 0);
    return coro;
}

static void *keep_suspending(clf_coro *self, void *value)
{
    while (!value)
        value = clf_coro_suspend(self, value);
    return value;
}

static clf_coro *create_and_start(void)
{
    clf_coro *coro = create(keep_suspending);
    clf_coro_resume(coro, NULL);
    return coro;
}

static void resume_with_every_pad(void)
{
    clf_coro *coro = create_and_start();
    clf_coro_resume(coro, NULL);
}

/* Skips the route's first instruction, which is only its landing pad. */
static void resume_past_the_routes_pad(void)
{
    clf_coro *coro = create_and_start();
    struct clf_routes *routes = &((struct clf_block *)coro)->routes;
    routes->resume = (const char *)routes->resume + INSTRUCTION_SIZE;
    clf_coro_resume(coro, NULL);
}

/* From here on, a spelled-out jump has no pad to come back to. */
#undef CLF__LANDING_PAD
#define CLF__LANDING_PAD

static void resume_without_the_callers_pad(void)
{
    clf_coro *coro = create_and_start();
    void *value = NULL;
    clf_coro_fn *detour;
    CLF__JUMP_RESUME(coro, value, detour);
    REQUIRE(!detour);
}

TEST(a_missing_landing_pad_is_caught)
{
    child_must_succeed(resume_with_every_pad);
    assert_int_equal(child_run(resume_past_the_routes_pad).signal, SIGILL);
    assert_int_equal(child_run(resume_without_the_callers_pad).signal, SIGILL);
}

/* Gives its resumer the place where its return address is saved. */
FRAME static void expose_return_address(clf_coro *self)
{
    clf_coro_suspend(self, (uintptr_t *)__builtin_frame_address(0) + 1);
}

FRAME static void *exposer(clf_coro *self, void *value)
{
    expose_return_address(self);
    return value;
}

static void return_with_the_signature(void)
{
    clf_coro *coro = create(exposer);
    clf_coro_resume(coro, NULL);
    clf_coro_resume(coro, NULL);
    REQUIRE(clf_coro_done(coro));
}

/* Removing the signature is harmless unless PAC is enforced.
 * One in 128 is all zeros already, and then another stack is tried. */
static void return_without_the_signature(void)
{
    for (int attempt = 0; attempt < 16; attempt++) {
        clf_coro *coro = create(exposer);
        uintptr_t *saved = clf_coro_resume(coro, NULL);
        *saved &= ((uintptr_t)1 << ADDRESS_BITS) - 1;
        clf_coro_resume(coro, NULL);
    }
}

TEST(a_return_address_changed_while_suspended_is_caught)
{
    child_must_succeed(return_with_the_signature);
    int signal = child_run(return_without_the_signature).signal;
    assert_true(signal == SIGSEGV || signal == SIGILL); /* the latter where the CPU has FPAC */
}

static void *frames[16];
static int frame_count;

FRAME static void inner(clf_coro *self)
{
    clf_coro_suspend(self, NULL);
    frame_count = backtrace(frames, sizeof frames / sizeof *frames);
}

FRAME static void *outer(clf_coro *self, void *value)
{
    inner(self);
    return value;
}

TEST(backtrace_gives_real_addresses)
{
    clf_coro *coro = create(outer);
    clf_coro_resume(coro, NULL);
    clf_coro_resume(coro, NULL);
    clf_coro_destroy(coro);

    assert_int_equal(frame_count, 4); /* and clf_coro_start and clf_fiber_root */
    for (int i = 0; i < frame_count; i++) {
        assert_int_equal((uintptr_t)frames[i] >> ADDRESS_BITS, 0);
        assert_non_null(_Unwind_FindEnclosingFunction(frames[i]));
    }
    assert_int_equal((uintptr_t)_Unwind_FindEnclosingFunction(frames[0]), (uintptr_t)inner);
    assert_int_equal((uintptr_t)_Unwind_FindEnclosingFunction(frames[1]), (uintptr_t)outer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_landing_pad_is_caught),
        cmocka_unit_test(a_return_address_changed_while_suspended_is_caught),
        cmocka_unit_test(backtrace_gives_real_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
