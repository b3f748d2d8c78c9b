/* Each cause is planted in a program, and must be found in what real perf records of it. */
#include "profiler/support/command.h"

#define UNTERMINATED "unterminated_fiber_stack"

TEST(a_sound_fiber_passes)
{
    struct outcome outcome = check(0, "-- $FIXTURES/fiber_sound");
    assert_true(root_samples(mode_of(outcome, "fp"), "tiny_root") > 0);
    assert_true(root_samples(mode_of(outcome, "dwarf"), "tiny_root") > 0);
}

TEST(data_in_the_frame_pointer_gives_towers_of_unknown)
{
    json_t *mode =
        mode_of(check(1, "--call-graph fp --tolerance 100 -- $FIXTURES/fiber_data_in_rbp"), "fp");
    json_t *group = expect_cause(mode, UNTERMINATED, "tiny_root");
    assert_true(flag(group, "counts"));
    assert_true(number(mode, "stacked_unknown") >= number(group, "samples"));
    assert_null(find_cause(mode, "depth_limit"));
}

TEST(code_in_the_frame_pointer_is_unterminated)
{
    json_t *mode = mode_of(check(1, "--call-graph fp -- $FIXTURES/fiber_code_in_rbp"), "fp");
    expect_cause(mode, UNTERMINATED, "tiny_root");
}

TEST(a_zeroed_frame_pointer_ends_no_dwarf_walk)
{
    struct outcome outcome = check(1, "--keep kept -- $FIXTURES/fiber_root_without_undefined");
    assert_string_equal(string(mode_of(outcome, "fp"), "verdict"), "sound");
    assert_true(root_samples(mode_of(outcome, "fp"), "tiny_root") > 0);
    expect_cause(mode_of(outcome, "dwarf"), UNTERMINATED, "tiny_root");
    /* Naming it does not excuse what perf finds beyond it. */
    check(1, "--root tiny_root kept/dwarf.data");
}

TEST(a_fiber_entered_without_a_return_address_is_unterminated)
{
    struct outcome outcome = check(1, "-- $FIXTURES/fiber_no_return_address");
    expect_cause(mode_of(outcome, "fp"), UNTERMINATED, "fiber_main");
    expect_cause(mode_of(outcome, "dwarf"), UNTERMINATED, "fiber_main");
}

TEST(a_function_that_is_called_starts_no_fiber)
{
    struct outcome outcome = check(0, "--tolerance 100 -- $FIXTURES/roots overwritten");
    expect_cause(mode_of(outcome, "fp"), "unexplained", "lose_return_address");
    expect_cause(mode_of(outcome, "dwarf"), "unexplained", "lose_return_address");
}

/* perf gives these frames the names of their neighbours. */
TEST(a_function_that_never_ran_is_not_blamed)
{
    json_t *mode = mode_of(check(1, "--call-graph dwarf -- $FIXTURES/roots exit"), "dwarf");
    expect_cause(mode, UNTERMINATED, "fiber_exit");
    mode = mode_of(check(1, "--call-graph fp -- $FIXTURES/roots last_call"), "fp");
    expect_cause(mode, "unexplained", "ends_in_call");
}

TEST(a_switch_without_cfi_is_named)
{
    json_t *mode =
        mode_of(check(1, "--call-graph dwarf --tolerance 0 -- $FIXTURES/fiber_switch_without_cfi"),
                "dwarf");
    assert_true(flag(expect_cause(mode, "no_cfi", "tiny_switch"), "counts"));
    assert_null(find_cause(mode, UNTERMINATED));
}

TEST(boost_context_is_never_excused)
{
    if (shell("test -x $FIXTURES/boost_fiber").status != 0)
        skip();
    struct outcome outcome = check(1, "-- $FIXTURES/boost_fiber");
    assert_false(
        flag(expect_cause(mode_of(outcome, "fp"), UNTERMINATED, "make_fcontext"), "system"));
    expect_cause(mode_of(outcome, "dwarf"), UNTERMINATED, "make_fcontext");
}

/* By frame pointers its stack even reaches a true root, that of the thread that made it. */
TEST(makecontext_is_unterminated)
{
    json_t *mode = mode_of(check(1, "--call-graph fp -- $FIXTURES/ucontext_fiber"), "fp");
    assert_contains(string(expect_cause(mode, UNTERMINATED, ""), "object"), "libc");
}

/* No sample shows the leaf's caller, so no walk is sure at every step. */
TEST(a_known_library_is_blamed_even_under_a_frameless_leaf)
{
    json_t *mode = mode_of(check(1, "--call-graph fp -- $FIXTURES/ucontext_fiber leaf"), "fp");
    assert_contains(string(expect_cause(mode, UNTERMINATED, ""), "remedy"), "--fix-stacks");
    if (shell("test -x $FIXTURES/boost_fiber").status != 0)
        skip();
    mode = mode_of(check(1, "--call-graph fp -- $FIXTURES/boost_fiber leaf"), "fp");
    assert_contains(string(expect_cause(mode, UNTERMINATED, "make_fcontext"), "remedy"),
                    "--fix-stacks");
}

TEST(a_program_without_frame_pointers_is_named)
{
    struct outcome outcome = check(1, "-- $FIXTURES/shapes_without_fp");
    json_t *group = expect_cause(mode_of(outcome, "fp"), "no_frame_pointers", "");
    assert_contains(string(group, "object"), "shapes_without_fp");
    assert_true(flag(group, "counts"));
    assert_null(find_cause(mode_of(outcome, "fp"), UNTERMINATED));
    assert_string_equal(string(mode_of(outcome, "dwarf"), "verdict"), "sound");
}

TEST(a_small_copy_is_cured_by_the_size_suggested)
{
    json_t *mode = mode_of(check(1, "--call-graph dwarf -- $FIXTURES/shapes big"), "dwarf");
    json_t *group = expect_cause(mode, "stack_copy_too_small", "big_frame");
    assert_contains(string(group, "remedy"), "--stack-size 32768");
    assert_true(number(mode, "truncated") >= number(group, "samples"));
    check(0, "--call-graph dwarf --stack-size 32768 -- $FIXTURES/shapes big");
}

TEST(a_copy_that_meets_an_untouched_page_gets_other_advice)
{
    json_t *mode = mode_of(check(1, "--call-graph dwarf -- $FIXTURES/shapes untouched"), "dwarf");
    json_t *group = expect_cause(mode, "stack_copy_too_small", "untouched_frame");
    assert_contains(string(group, "remedy"), "never touched");
}

TEST(the_depth_limit_is_told_in_both_modes)
{
    if (shell("test $(cat /proc/sys/kernel/perf_event_max_stack) -lt 200").status != 0)
        skip();
    struct outcome outcome = check(1, "--keep kept -- $FIXTURES/shapes deep");
    expect_cause(mode_of(outcome, "fp"), "depth_limit", "recurse");
    expect_cause(mode_of(outcome, "dwarf"), "depth_limit", "recurse");
    check(0, "--tolerance 100% kept/fp.data");
}

TEST(an_epilogue_counts_only_when_strict)
{
    json_t *mode =
        mode_of(check(0, "--call-graph dwarf --keep kept -- $FIXTURES/linger_epilogue"), "dwarf");
    assert_false(flag(expect_cause(mode, "compiler_epilogue", "linger"), "counts"));
    assert_true(number(mode, "complete") < number(mode, "samples") / 2);
    mode = mode_of(check(1, "--strict kept/dwarf.data"), "dwarf");
    assert_true(flag(expect_cause(mode, "compiler_epilogue", "linger"), "counts"));
}

TEST(the_same_fault_in_assembly_is_not_the_compilers)
{
    json_t *mode = mode_of(check(1, "--call-graph dwarf -- $FIXTURES/linger_assembly"), "dwarf");
    assert_contains(string(expect_cause(mode, "no_cfi", "linger"), "remedy"), ".cfi_restore");
}

TEST(wrong_cfi_is_unexplained)
{
    json_t *mode = mode_of(check(1, "--call-graph dwarf -- $FIXTURES/linger_wrong_cfi"), "dwarf");
    expect_cause(mode, "unexplained", "linger");
    assert_null(find_cause(mode, UNTERMINATED));
}

TEST(an_undeclared_push_is_named)
{
    json_t *mode = mode_of(check(1, "--call-graph dwarf -- $FIXTURES/linger_push"), "dwarf");
    assert_contains(string(expect_cause(mode, "no_cfi", "linger"), "remedy"), "pushes a register");
}

TEST(a_static_program_gets_advice_on_linking)
{
    if (shell("test -x $FIXTURES/shapes_static").status != 0)
        skip();
    struct outcome outcome = shell("clearfiber check --json --frequency 2500 -- "
                                   "$FIXTURES/shapes_static numbers");
    assert_contains(string(expect_cause(mode_of(outcome, "dwarf"), "no_cfi", ""), "remedy"),
                    "--eh-frame-hdr");
    json_t *loss = find_cause(mode_of(outcome, "fp"), "no_frame_pointers");
    if (loss)
        assert_contains(string(loss, "remedy"), "linked statically");
}

TEST(an_alternate_signal_stack_is_suggested)
{
    json_t *mode = mode_of(check(1, "--call-graph dwarf -- $FIXTURES/shapes alternate"), "dwarf");
    assert_contains(string(expect_cause(mode, "unexplained", ""), "remedy"), "SA_ONSTACK");
}

TEST(an_empty_copy_suggests_an_untouched_page)
{
    json_t *mode = mode_of(check(1, "--call-graph dwarf -- $FIXTURES/linger_untouched"), "dwarf");
    assert_contains(string(expect_cause(mode, "unexplained", ""), "remedy"), "could copy none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_fiber_passes),
        cmocka_unit_test(data_in_the_frame_pointer_gives_towers_of_unknown),
        cmocka_unit_test(code_in_the_frame_pointer_is_unterminated),
        cmocka_unit_test(a_zeroed_frame_pointer_ends_no_dwarf_walk),
        cmocka_unit_test(a_fiber_entered_without_a_return_address_is_unterminated),
        cmocka_unit_test(a_function_that_is_called_starts_no_fiber),
        cmocka_unit_test(a_function_that_never_ran_is_not_blamed),
        cmocka_unit_test(a_switch_without_cfi_is_named),
        cmocka_unit_test(boost_context_is_never_excused),
        cmocka_unit_test(a_known_library_is_blamed_even_under_a_frameless_leaf),
        cmocka_unit_test(makecontext_is_unterminated),
        cmocka_unit_test(a_program_without_frame_pointers_is_named),
        cmocka_unit_test(a_small_copy_is_cured_by_the_size_suggested),
        cmocka_unit_test(a_copy_that_meets_an_untouched_page_gets_other_advice),
        cmocka_unit_test(the_depth_limit_is_told_in_both_modes),
        cmocka_unit_test(an_epilogue_counts_only_when_strict),
        cmocka_unit_test(the_same_fault_in_assembly_is_not_the_compilers),
        cmocka_unit_test(wrong_cfi_is_unexplained),
        cmocka_unit_test(an_undeclared_push_is_named),
        cmocka_unit_test(a_static_program_gets_advice_on_linking),
        cmocka_unit_test(an_alternate_signal_stack_is_suggested),
        cmocka_unit_test(an_empty_copy_suggests_an_untouched_page),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
