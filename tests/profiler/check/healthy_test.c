/* Programs with nothing wrong must pass, whatever the system's libraries cost them. */
#include "profiler/support/command.h"

TEST(an_ordinary_server_passes_unless_strict)
{
    /* It prints a line, which must stay out of the JSON. */
    struct outcome outcome = check(0, "--keep kept -- $FIXTURES/ordinary");
    assert_contains(outcome.err, "served");
    assert_true(root_samples(mode_of(outcome, "dwarf"), "_start") > 0);

    json_t *loss = find_cause(mode_of(outcome, "fp"), "no_frame_pointers");
    if (!loss)
        return; /* this system's libc keeps frame pointers */
    assert_true(flag(loss, "system"));
    assert_false(flag(loss, "counts"));
    check(1, "--strict --tolerance 0 kept/fp.data");
    assert_contains(shell("clearfiber check kept/fp.data").out, "may lack callers");
}

TEST(missing_symbols_break_nothing)
{
    struct outcome outcome = check(0, "-- $FIXTURES/ordinary_stripped");
    json_t *mode = mode_of(outcome, "dwarf");
    assert_true(number(mode, "missing_symbols") > number(mode, "samples") / 2);
    assert_true(number(mode, "unknown") < number(mode, "samples") / 2);
}

/* A copy of libc without its build-id or debug link is one whose debug info perf cannot find. */
TEST(thread_starts_are_known_without_their_names)
{
    assert_int_equal(shell("mkdir bare && objcopy -R .note.gnu.build-id -R .gnu_debuglink "
                           "$(ldd $FIXTURES/ordinary | grep -o '/[^ ]*/libc.so.6') bare/libc.so.6")
                         .status,
                     0);
    /* The copy is no system library, so its losses count and the verdict is beside the point. */
    json_t *mode = mode_of(shell("LD_LIBRARY_PATH=bare clearfiber check --json --call-graph fp "
                                 "--frequency 2500 -- $FIXTURES/shapes thread"),
                           "fp");
    assert_true(number(mode, "complete") > number(mode, "samples") * 3 / 4);
    assert_true(number(mode, "missing_symbols") > number(mode, "samples") * 3 / 4);
}

TEST(a_signal_handler_is_no_fiber)
{
    check(0, "-- $FIXTURES/shapes signal");
}

/* perf may lose these stacks, as addresses fall, but no fiber is to blame. */
TEST(a_wrapper_that_execs_is_no_fiber)
{
    struct outcome outcome = shell("clearfiber check --json --call-graph dwarf -- sh -c 'for i in "
                                   "1 2 3 4; do $FIXTURES/ordinary; done'");
    assert_null(find_cause(mode_of(outcome, "dwarf"), "unterminated_fiber_stack"));
}

TEST(samples_during_exec_are_set_apart)
{
    json_t *mode = mode_of(shell("clearfiber check --json --call-graph fp --frequency 2500 -- "
                                 "sh -c 'for i in $(seq 300); do /bin/true; done'"),
                           "fp");
    assert_null(find_cause(mode, "unterminated_fiber_stack"));
    if (number(mode, "kernel") > 0)
        assert_true(number(mode, "exec") > 0);
}

TEST(gaps_in_the_c_librarys_cfi_are_the_systems)
{
    check(0, "--call-graph dwarf -- $FIXTURES/shapes signals");
    check(0, "--call-graph dwarf -- $FIXTURES/shapes numbers");
}

/* The same recording could come from an unterminated fiber. */
TEST(a_walk_that_never_leaves_libc_needs_the_other_mode)
{
    json_t *mode = mode_of(check(0, "--keep kept -- $FIXTURES/shapes numbers"), "fp");
    if (number(mode, "complete") + number(mode, "counted") > number(mode, "samples") / 100)
        skip(); /* this system's libc leaves the frame pointer alone */
    expect_unjudged(check(2, "kept/fp.data"), "too_few_samples", "--call-graph dwarf");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordinary_server_passes_unless_strict),
        cmocka_unit_test(missing_symbols_break_nothing),
        cmocka_unit_test(thread_starts_are_known_without_their_names),
        cmocka_unit_test(a_signal_handler_is_no_fiber),
        cmocka_unit_test(a_wrapper_that_execs_is_no_fiber),
        cmocka_unit_test(samples_during_exec_are_set_apart),
        cmocka_unit_test(gaps_in_the_c_librarys_cfi_are_the_systems),
        cmocka_unit_test(a_walk_that_never_leaves_libc_needs_the_other_mode),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
