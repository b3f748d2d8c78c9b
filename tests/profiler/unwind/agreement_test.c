/* `check`, `report` and `dump` share one classifier, so they find the same root in the same stack.
 * `check` judges perf's frames and `report` our own, so the stacks here are ones that perf unwinds.
 */
#include "stacks.h"

#include "base/memory.h"

#include <stdlib.h>

/* The samples of start-up, which these tests do not control, are far fewer than a quarter. */
static void assert_most(json_int_t part, json_int_t whole)
{
    assert_in_range(part, whole * 3 / 4 + 1, whole);
}

/* Records a fixture into kept/MODE.data, and gives the check's result for that mode. */
static json_t *check_fixture(int status, const char *mode, const char *command)
{
    char *arguments = clf_format("--call-graph %s --keep kept -- $FIXTURES/%s", mode, command);
    struct outcome outcome = check(status, arguments);
    free(arguments);
    return mode_of(outcome, mode);
}

static struct outcome report(const char *mode, const char *format)
{
    char *script = clf_format("clearfiber report --format %s kept/%s.data", format, mode);
    struct outcome outcome = shell(script);
    free(script);
    assert_int_equal(outcome.status, 0);
    return outcome;
}

static json_int_t samples_with(struct outcome outcome, const char *verdict)
{
    return number(json_object_get(json_object_get(outcome.json, "stacks"), verdict), "samples");
}

static json_int_t all_samples(struct outcome outcome)
{
    return number(json_object_get(outcome.json, "total"), "samples");
}

static void expect_reported_root(const char *mode, const char *root)
{
    json_int_t rooted = 0, all = 0;
    char *text = clf_format("%s", report(mode, "folded").out), *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        json_int_t weight = strtoll(strrchr(line, ' '), NULL, 10);
        all += weight;
        rooted += strcmp(strsep(&line, "; "), root) == 0 ? weight : 0;
    }
    free(text);
    assert_most(rooted, all);
}

/* Both commands list their roots in the same way, the commonest first. */
static void expect_first_root(const json_t *result, const char *name, const char *evidence)
{
    json_t *root = json_array_get(json_object_get(result, "roots"), 0);
    if (name)
        assert_string_equal(string(root, "name"), name);
    assert_string_equal(string(root, "evidence"), evidence);
}

/* `root` is NULL where its name depends on the C library's debug information. */
static void expect_complete(const char *mode, const char *command, const char *root,
                            const char *evidence)
{
    json_t *checked = check_fixture(0, mode, command);
    assert_most(root ? root_samples(checked, root) : number(checked, "complete"),
                number(checked, "samples"));
    expect_first_root(checked, root, evidence);
    struct outcome reported = report(mode, "json");
    assert_most(samples_with(reported, "complete") + samples_with(reported, "may_skip_caller"),
                all_samples(reported));
    expect_first_root(reported.json, root, evidence);
    if (root)
        expect_reported_root(mode, root);
}

/* `cause` is the check's word for the fault, and `verdict` the report's. */
static void expect_broken(const char *mode, const char *command, const char *cause,
                          const char *verdict)
{
    json_t *checked = check_fixture(1, mode, command);
    assert_most(number(expect_cause(checked, cause, ""), "samples"), number(checked, "samples"));
    struct outcome reported = report(mode, "json");
    assert_most(samples_with(reported, verdict), all_samples(reported));
}

TEST(a_thread_is_complete)
{
    expect_complete("fp", "shapes thread", NULL, "thread_start");
    expect_complete("dwarf", "shapes", "_start", "thread_start");
}

/* Dumps our_fiber, and gives the one group of fibers once its root is as expected. */
static json_t *expect_dumped_root(const char *argument, const char *name, const char *evidence)
{
    char *script =
        clf_format("rm -rf ready; $FIXTURES/our_fiber ready %s & pid=$!\n"
                   "while test ! -d ready && kill -0 $pid; do sleep 0.05; done\n"
                   "until clearfiber dump $pid >dump.txt && grep -q '1 parked' dump.txt\n"
                   "do kill -0 $pid || exit; done\n"
                   "clearfiber dump --json $pid; kill $pid",
                   argument);
    json_t *group = json_array_get(json_object_get(shell(script).json, "groups"), 0);
    free(script);
    json_t *frames = json_object_get(group, "frames"), *root = json_object_get(group, "root");
    assert_string_equal(string(json_array_get(frames, json_array_size(frames) - 1), "function"),
                        name);
    assert_string_equal(string(root, "name"), name);
    assert_string_equal(string(root, "evidence"), evidence);
    return group;
}

TEST(our_fiber_has_one_root_for_all_three)
{
    expect_complete("fp", "our_fiber", "clf_fiber_root", "clearfiber");
    expect_complete("dwarf", "our_fiber", "clf_fiber_root", "clearfiber");
    assert_true(flag(expect_dumped_root("", "clf_fiber_root", "clearfiber"), "whole"));
}

static void build_go(const char *flags)
{
    require("command -v go");
    run("go build %s -o goroutines '%s/../fixtures/goroutines.go'", flags, SOURCE_DIRECTORY);
}

/* `result` is a mode of the check, or the report. Only assembly has a suffix to its symbol. */
static void expect_go_root(const json_t *result, json_int_t samples)
{
    json_t *root = json_array_get(json_object_get(result, "roots"), 0);
    assert_contains(string(root, "name"), "runtime.goexit");
    assert_string_equal(string(root, "evidence"), "go_runtime");
    assert_in_range(number(root, "samples"), samples / 2, samples);
}

TEST(a_go_program_is_sound_and_recorded_to_its_roots)
{
    build_go("");
    struct outcome outcome = check(0, "-- ./goroutines");
    json_t *mode = mode_of(outcome, "fp");
    expect_go_root(mode, number(mode, "samples"));
    /* The losses make one group, not one for each function. A perf with libdw has fewer, since it
     * goes on by frame pointers. */
    mode = mode_of(outcome, "dwarf");
    assert_most(number(expect_cause(mode, "no_cfi", ""), "samples"), number(mode, "truncated"));
    const json_t *groups = json_object_get(mode, "broken");
    for (size_t i = 0; i < json_array_size(groups); i++)
        assert_string_not_equal(string(json_array_get(groups, i), "cause"),
                                "unterminated_fiber_stack");

    assert_int_equal(shell("clearfiber record -- ./goroutines").status, 0);
    struct outcome reported = shell("clearfiber report --format json");
    expect_go_root(reported.json, all_samples(reported));
}

/* A C linker moves Go's code and its table, and leaves the table's address to a relocation. */
TEST(a_stripped_go_program_has_its_roots_and_names)
{
    build_go("-buildmode=pie -ldflags='-s -w -linkmode=external'");
    json_t *mode = mode_of(check(0, "--call-graph fp --keep kept -- ./goroutines"), "fp");
    expect_go_root(mode, number(mode, "samples"));
    assert_contains(report("fp", "folded").out, "runtime.goexit;main.main.func1;main.descend");
}

#ifdef __x86_64__
TEST(a_root_by_its_cfi_is_complete)
{
    expect_complete("fp", "roots marked", "marked_root", "cfi");
    expect_complete("dwarf", "roots marked", "marked_root", "cfi");
}

TEST(debug_frame_can_mark_a_root)
{
    expect_complete("fp", "roots_debug_frame marked", "marked_root", "cfi");
}

TEST(debug_frame_can_show_missing_frame_pointers)
{
    expect_broken("fp", "debug_frame_without_fp", "no_frame_pointers", "no_frame_pointers");
}

TEST(a_signal_trampoline_without_cfi_is_no_fiber)
{
    expect_complete("fp", "roots sigreturn", NULL, "thread_start");
}

TEST(a_root_may_be_planted)
{
    expect_complete("fp", "roots planted", "thread_start", "thread_start");
}

TEST(a_stub_that_zeroes_the_frame_pointer_is_a_root)
{
    expect_complete("fp", "roots unmarked", "unmarked_root", "zeroed_frame_pointer");
}

TEST(the_creators_frames_do_not_complete_a_fibers_stack)
{
    expect_broken("fp", "roots careless", "unterminated_fiber_stack", "bad_root");
}

TEST(a_stub_that_keeps_its_record_in_the_frame_pointer_is_unterminated)
{
    expect_broken("fp", "roots record", "unterminated_fiber_stack", "bad_root");
    json_t *group = expect_cause(mode_of(check(1, "kept/fp.data"), "fp"),
                                 "unterminated_fiber_stack", "record_stub");
    assert_contains(string(group, "remedy"), "Zero the frame pointer");
}

TEST(a_stub_without_cfi_ends_only_a_frame_pointer_walk)
{
    expect_complete("fp", "roots zeroing", "zeroing_stub", "zeroed_frame_pointer");
    assert_contains(shell("clearfiber check kept/fp.data").out,
                    "zeroing_stub: it zeroes the frame pointer");
    assert_contains(report("fp", "text").out, "zeroing_stub (roots): it zeroes the frame pointer");

    json_t *mode = check_fixture(1, "dwarf", "roots zeroing");
    expect_cause(mode, "no_cfi", "zeroing_stub");
    assert_most(number(mode, "samples") - number(mode, "truncated"), number(mode, "samples"));
    expect_first_root(report("dwarf", "json").json, "zeroing_stub", "zeroed_frame_pointer");
}

TEST(what_only_ever_stands_at_the_base_is_a_root)
{
    expect_complete("fp", "roots inherited", "careless_root", "always_outermost");
    expect_complete("fp", "roots exit", "fiber_exit", "always_outermost");
    struct outcome without_perf = shell("PATH=$(dirname $(command -v clearfiber)) "
                                        "clearfiber check --json kept/fp.data");
    expect_first_root(mode_of(without_perf, "fp"), "fiber_exit", "always_outermost");
}

TEST(assembly_in_mid_stack_is_a_root_only_by_name)
{
    expect_broken("fp", "roots helper", "no_frame_pointers", "no_frame_pointers");
    json_t *mode = mode_of(check(0, "--root other --root zeroing_helper kept/fp.data"), "fp");
    expect_first_root(mode, "zeroing_helper", "named");
    expect_first_root(
        shell("clearfiber report --format json --root zeroing_helper kept/fp.data").json,
        "zeroing_helper", "named");
    assert_contains(shell("clearfiber report --root zeroing_hlper kept/fp.data").out,
                    "--root changed nothing");
    assert_null(strstr(shell("clearfiber diff --root zeroing_helper kept/fp.data kept/fp.data").err,
                       "changed nothing"));
}

TEST(a_compiled_function_that_calls_and_traps_is_no_root)
{
    expect_complete("fp", "roots trap", NULL, "thread_start");
    expect_complete("dwarf", "roots trap", "_start", "thread_start");
}

TEST(dump_names_another_librarys_root)
{
    json_t *group = expect_dumped_root("elsewhere", "foreign_root", "zeroed_frame_pointer");
    assert_false(flag(group, "whole"));
    assert_contains(shell("cat dump.txt").out, "foreign_root: it zeroes the frame pointer");
}

TEST(a_demangled_name_is_not_the_c_librarys)
{
    expect_broken("fp", "roots cxx", "no_frame_pointers", "no_frame_pointers");
    /* A user names a root as it is printed. */
    check(0, "--root start_thread kept/fp.data");
    check(0, "--root 'start_thread(...)' kept/fp.data");
    check(1, "--root 'start_thread(long)' kept/fp.data");
    expect_first_root(
        shell("clearfiber report --format json --root start_thread kept/fp.data").json, NULL,
        "named");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_complete),
        cmocka_unit_test(our_fiber_has_one_root_for_all_three),
        cmocka_unit_test(a_go_program_is_sound_and_recorded_to_its_roots),
        cmocka_unit_test(a_stripped_go_program_has_its_roots_and_names),
#ifdef __x86_64__
        cmocka_unit_test(a_root_by_its_cfi_is_complete),
        cmocka_unit_test(debug_frame_can_mark_a_root),
        cmocka_unit_test(debug_frame_can_show_missing_frame_pointers),
        cmocka_unit_test(a_signal_trampoline_without_cfi_is_no_fiber),
        cmocka_unit_test(a_root_may_be_planted),
        cmocka_unit_test(a_stub_that_zeroes_the_frame_pointer_is_a_root),
        cmocka_unit_test(the_creators_frames_do_not_complete_a_fibers_stack),
        cmocka_unit_test(a_stub_that_keeps_its_record_in_the_frame_pointer_is_unterminated),
        cmocka_unit_test(a_stub_without_cfi_ends_only_a_frame_pointer_walk),
        cmocka_unit_test(what_only_ever_stands_at_the_base_is_a_root),
        cmocka_unit_test(assembly_in_mid_stack_is_a_root_only_by_name),
        cmocka_unit_test(a_compiled_function_that_calls_and_traps_is_no_root),
        cmocka_unit_test(dump_names_another_librarys_root),
        cmocka_unit_test(a_demangled_name_is_not_the_c_librarys),
#endif
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
