/* The suite proves nothing unless its matcher refuses false stacks. */
#include "chain.h"
#include "support/test.h"

static const struct chain chains[] = {
    {"root start * body step hot", 0},
    {"root start * other * jump", 0},
    {"* main run *", 0},
    {0},
};

static enum chain_match match(bool may_omit_caller, const char *const *frames)
{
    struct stack stack = {frames, 0, may_omit_caller};
    while (frames[stack.depth])
        stack.depth++;
    return chains_match(chains, stack);
}

/* Leaf first. */
#define BY_CFI(...) match(false, (const char *const[]){__VA_ARGS__, NULL})
#define BY_FP(...) match(true, (const char *const[]){__VA_ARGS__, NULL})

TEST(true_stacks_match)
{
    assert_int_equal(BY_CFI("hot", "step", "body", "start", "root"), CHAIN_WHOLE);
    assert_int_equal(BY_CFI("jump", "inside", "other", "inside", "start", "root"), CHAIN_WHOLE);
    assert_int_equal(BY_CFI("malloc", "run", "main", "_start"), CHAIN_WHOLE);
    assert_int_equal(BY_CFI("run", "main", "_start"), CHAIN_START);
    assert_int_equal(BY_CFI("step", "body", "start", "root"), CHAIN_START);
}

TEST(wrong_callers_differ)
{
    assert_int_equal(BY_FP("hot", "other", "start", "root"), CHAIN_DIFFERS);
    assert_int_equal(BY_FP("body", "run", "main"), CHAIN_DIFFERS);
    assert_int_equal(BY_FP("malloc", "hot", "step", "body", "start", "root"), CHAIN_DIFFERS);
    assert_int_equal(BY_FP("step", "step", "body", "start", "root"), CHAIN_DIFFERS);
    assert_int_equal(BY_CFI("ho", "step", "body", "start", "root"), CHAIN_DIFFERS);
}

TEST(nothing_may_lie_beyond_the_root)
{
    assert_int_equal(BY_FP("body", "start", "root", UNKNOWN), CHAIN_DIFFERS);
    assert_int_equal(BY_FP("body", "start", "root", "root"), CHAIN_DIFFERS);
    assert_int_equal(BY_FP("body", "start", "root", "run", "main"), CHAIN_DIFFERS);
}

TEST(only_a_frame_pointer_walk_may_omit_and_only_the_leafs_caller)
{
    assert_int_equal(BY_FP("hot", "body", "start", "root"), CHAIN_WHOLE);
    assert_int_equal(BY_CFI("hot", "body", "start", "root"), CHAIN_DIFFERS);
    assert_int_equal(BY_FP("hot", "start", "root"), CHAIN_DIFFERS);
    assert_int_equal(BY_FP("hot", "step", "start", "root"), CHAIN_DIFFERS);
}

TEST(a_cut_stack_is_a_fragment_only_if_its_calls_are_true)
{
    assert_int_equal(BY_CFI("hot", "step", UNKNOWN), CHAIN_FRAGMENT);
    assert_int_equal(BY_CFI("inside"), CHAIN_FRAGMENT);
    assert_int_equal(BY_CFI("hot", "other", UNKNOWN), CHAIN_DIFFERS);
    assert_int_equal(BY_CFI("hot", UNKNOWN, UNKNOWN), CHAIN_DIFFERS);
    assert_int_equal(BY_CFI("body", UNKNOWN, "start", "root"), CHAIN_DIFFERS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(true_stacks_match),
        cmocka_unit_test(wrong_callers_differ),
        cmocka_unit_test(nothing_may_lie_beyond_the_root),
        cmocka_unit_test(only_a_frame_pointer_walk_may_omit_and_only_the_leafs_caller),
        cmocka_unit_test(a_cut_stack_is_a_fragment_only_if_its_calls_are_true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
