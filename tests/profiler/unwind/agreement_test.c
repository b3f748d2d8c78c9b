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

/* `root` is NULL where its name depends on the C library's debug information. */
static void expect_complete(const char *mode, const char *command, const char *root)
{
    json_t *checked = check_fixture(0, mode, command);
    assert_most(root ? root_samples(checked, root) : number(checked, "complete"),
                number(checked, "samples"));
    struct outcome reported = report(mode, "json");
    assert_most(samples_with(reported, "complete") + samples_with(reported, "may_skip_caller"),
                all_samples(reported));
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
    expect_complete("fp", "shapes thread", NULL);
    expect_complete("dwarf", "shapes", "_start");
}

TEST(our_fiber_has_one_root_for_all_three)
{
    expect_complete("fp", "our_fiber", "clf_fiber_root");
    expect_complete("dwarf", "our_fiber", "clf_fiber_root");

    struct outcome dumped = shell("$FIXTURES/our_fiber ready & pid=$!\n"
                                  "while test ! -d ready && kill -0 $pid; do sleep 0.05; done\n"
                                  "clearfiber dump --json $pid; kill $pid");
    json_t *group = json_array_get(json_object_get(dumped.json, "groups"), 0);
    assert_true(flag(group, "whole"));
    json_t *frames = json_object_get(group, "frames");
    assert_string_equal(string(json_array_get(frames, json_array_size(frames) - 1), "function"),
                        "clf_fiber_root");
}

#ifdef __x86_64__
TEST(a_root_by_its_cfi_is_complete)
{
    expect_complete("fp", "roots marked", "marked_root");
    expect_complete("dwarf", "roots marked", "marked_root");
}

TEST(debug_frame_can_mark_a_root)
{
    expect_complete("fp", "roots_debug_frame marked", "marked_root");
}

TEST(debug_frame_can_show_missing_frame_pointers)
{
    expect_broken("fp", "debug_frame_without_fp", "no_frame_pointers", "no_frame_pointers");
}

TEST(a_signal_trampoline_without_cfi_is_no_fiber)
{
    expect_complete("fp", "roots sigreturn", NULL);
}

TEST(a_root_may_be_planted)
{
    expect_complete("fp", "roots planted", "thread_start");
}

TEST(a_stub_that_zeroes_the_frame_pointer_is_a_root)
{
    expect_complete("fp", "roots unmarked", "unmarked_root");
}

TEST(the_creators_frames_do_not_complete_a_fibers_stack)
{
    expect_broken("fp", "roots careless", "unterminated_fiber_stack", "bad_root");
}

TEST(a_demangled_name_is_not_the_c_librarys)
{
    expect_broken("fp", "roots cxx", "no_frame_pointers", "no_frame_pointers");
    /* A user names a root as it is printed. */
    check(0, "--root start_thread kept/fp.data");
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_complete),
        cmocka_unit_test(our_fiber_has_one_root_for_all_three),
#ifdef __x86_64__
        cmocka_unit_test(a_root_by_its_cfi_is_complete),
        cmocka_unit_test(debug_frame_can_mark_a_root),
        cmocka_unit_test(debug_frame_can_show_missing_frame_pointers),
        cmocka_unit_test(a_signal_trampoline_without_cfi_is_no_fiber),
        cmocka_unit_test(a_root_may_be_planted),
        cmocka_unit_test(a_stub_that_zeroes_the_frame_pointer_is_a_root),
        cmocka_unit_test(the_creators_frames_do_not_complete_a_fibers_stack),
        cmocka_unit_test(a_demangled_name_is_not_the_c_librarys),
#endif
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
