/* What the comparisons with the originals cannot see: registers, layouts and the root. */
#include "compat/layout.h"
#include "runtime/coro/frame.h"
#include "stacks/proof/survival/hold.h"
#include "support/fcontext.h"
#include "support/test.h"

#include <execinfo.h>
#include <fenv.h>
#include <string.h>

static _Alignas(16) char stack[64 * 1024];
#define TOP (stack + sizeof stack)

static void *fcontexts[2];
static ucontext_t ucontexts[2];
static holder *kind_of_switch;
static unsigned changed;

/* In these, the first argument tells the two sides apart. */
static unsigned by_jump(clf_coro *side, clf_coro *unused, uint64_t seed)
{
    (void)unused, (void)seed;
    fcontexts[!side] = jump_fcontext(fcontexts[!side], NULL).from;
    return 0;
}

static struct transfer scramble(struct transfer transfer)
{
    overwrite_scratch_registers();
    return transfer;
}

static unsigned by_ontop(clf_coro *side, clf_coro *unused, uint64_t seed)
{
    (void)unused, (void)seed;
    fcontexts[!side] = newer_ontop_fcontext(fcontexts[!side], NULL, scramble).from;
    return 0;
}

static unsigned by_swap(clf_coro *side, clf_coro *unused, uint64_t seed)
{
    (void)unused, (void)seed;
    return (unsigned)swapcontext(&ucontexts[!!side], &ucontexts[!side]);
}

static void hold_away(void)
{
    for (;;) {
        unsigned lost =
            call_with_patterns((clf_coro *)stack, NULL, 0x123456789abcdef, kind_of_switch);
        changed += lost;
    }
}

static void enter_and_hold(struct transfer transfer)
{
    fcontexts[0] = transfer.from;
    hold_away();
}

TEST(callee_saved_registers_survive)
{
    holder *const kinds[] = {by_jump, by_ontop, by_swap};
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++) {
        kind_of_switch = kinds[i];
        if (kind_of_switch == by_swap) {
            assert_int_equal(getcontext(&ucontexts[1]), 0);
            ucontexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
            makecontext(&ucontexts[1], hold_away, 0);
        } else {
            fcontexts[1] = make_fcontext(TOP, sizeof stack, enter_and_hold);
            by_jump(NULL, NULL, 0);
        }
        for (uint64_t round = 1; round < 4; round++)
            assert_int_equal(call_with_patterns(NULL, NULL, round * 0xfedcba987, kind_of_switch),
                             0);
        assert_int_equal(changed, 0);
    }
}

NAMED_FRAME static void count_frames(struct transfer transfer)
{
    void *frames[8];
    memset(TOP - 2 * sizeof(void *), 0xff, 2 * sizeof(void *));
    *(int *)transfer.data = backtrace(frames, 8);
    void *const *const *record = __builtin_frame_address(0);
    assert_null(record[0][0]);
    assert_ptr_equal(record[0][1], frames[2]);
    jump_fcontext(transfer.from, NULL);
}

TEST(the_root_outlives_follys_writes)
{
    int frames = 0;
    jump_fcontext(newer_make_fcontext(TOP, sizeof stack, count_frames), &frames);
    assert_int_equal(frames, 3);
}

#ifdef __x86_64__
NAMED_FRAME static void show_frame(struct transfer transfer)
{
    for (;;)
        transfer = jump_fcontext(transfer.from, __builtin_frame_address(0));
}

TEST(folly_finds_the_frame_pointer_and_the_return_address)
{
    struct transfer back = jump_fcontext(make_fcontext(TOP, sizeof stack, show_frame), NULL);
    void **words = back.from;
    assert_ptr_equal(words[6], back.data);
    assert_in_range((uintptr_t)words[7] - (uintptr_t)show_frame, 1, 256);
}

static void round_down(struct transfer transfer)
{
    fesetround(FE_DOWNWARD);
    for (;;) {
        *(unsigned *)transfer.data = __builtin_ia32_stmxcsr();
        transfer = jump_fcontext(transfer.from, NULL);
    }
}

/* A load that changes them is what is slow on Intel's CPUs. */
TEST(comparing_never_changes_mxcsrs_flags)
{
    enum {
        FLAGS = 0x3f,
        ROUND_DOWN = 0x2000,
        DEFAULT = 0x1f80,
    };
    unsigned seen = 0;
    void *context = make_fcontext(TOP, sizeof stack, round_down);
    clf__fcontext.always_loads_fp = false;
    for (unsigned flags = 0; flags <= FLAGS; flags++) {
        __builtin_ia32_ldmxcsr(DEFAULT | flags);
        context = jump_fcontext(context, &seen).from;
        assert_int_equal(seen, DEFAULT | ROUND_DOWN | flags);
        assert_int_equal(__builtin_ia32_stmxcsr(), DEFAULT | flags);
    }
}
#endif

static struct transfer other_jump(void *to, void *data)
{
    ++*(int *)data;
    return (struct transfer){to, data};
}

static void bounce(struct transfer transfer)
{
    for (;;)
        transfer = jump_fcontext(transfer.from, transfer.data);
}

TEST(only_a_live_context_of_ours_has_our_tag)
{
    int passed_on = 0;
    void *used = make_fcontext(TOP, sizeof stack, bounce);
    struct clf_fcontext before = *(struct clf_fcontext *)used;
    clf__fcontext.other_jump = other_jump;
    clf__fcontext.made_any = false;
    jump_fcontext(used, &passed_on);
    assert_int_equal(passed_on, 1);

    clf__fcontext.made_any = true;
    void *suspended = jump_fcontext(used, &passed_on).from;
    assert_int_equal(passed_on, 1);
    before.tag = 0;
    jump_fcontext(&before, &passed_on);
    assert_int_equal(passed_on, 2);
    jump_fcontext(suspended, &passed_on);
    assert_int_equal(passed_on, 2);
    clf__fcontext.other_jump = NULL;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callee_saved_registers_survive),
        cmocka_unit_test(the_root_outlives_follys_writes),
#ifdef __x86_64__
        cmocka_unit_test(folly_finds_the_frame_pointer_and_the_return_address),
        cmocka_unit_test(comparing_never_changes_mxcsrs_flags),
#endif
        cmocka_unit_test(only_a_live_context_of_ours_has_our_tag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
