/* A remedy is tested by following it: what was printed is applied, and the verdict must change.
 * `ci/test survey` does the same for the runtimes that are too heavy for this suite. */
#include "profiler/support/command.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* The compiler's flag in a remedy, for the caller to free. */
static char *flag_in(const json_t *group)
{
    assert_contains(string(group, "remedy"), " -f");
    const char *word = strstr(string(group, "remedy"), " -f") + 1;
    return clf_format("%.*s", (int)strcspn(word, " ,."), word);
}

static void build(const char *compiler, const char *fault, const char *remedy)
{
    char *script = clf_format("%s -O2 %s %s '" SOURCE "' -o built", compiler, fault, remedy);
    assert_int_equal(shell(script).status, 0);
    free(script);
}

static void follow_flag(const char *compiler, const char *fault, const char *mode,
                        const char *cause)
{
    char *arguments = clf_format("--call-graph %s -- ./built", mode);
    build(compiler, fault, "");
    json_t *group = expect_cause(mode_of(check(1, arguments), mode), cause, "");
    assert_string_equal(string(group, "runtime"), "native");
    char *flag = flag_in(group);
    build(compiler, fault, flag);
    check(0, arguments);
    free(flag);
    free(arguments);
}

TEST(the_flag_for_frame_pointers_mends_c_and_cxx)
{
    follow_flag("cc", "-fomit-frame-pointer", "fp", "no_frame_pointers");
    follow_flag("c++", "-fomit-frame-pointer", "fp", "no_frame_pointers");
}

TEST(the_flag_for_unwind_tables_mends_c)
{
    follow_flag("cc", "-fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables",
                "dwarf", "no_cfi");
}

TEST(a_mode_that_loses_most_stacks_is_not_called_sound)
{
    json_t *mode = mode_of(shell("clearfiber check --json --frequency 2500 --keep kept -- "
                                 "$FIXTURES/compressing"),
                           "fp");
    if (number(mode, "complete") > number(mode, "samples") / 2)
        skip(); /* this system's zlib keeps frame pointers */
    assert_true(flag(mode, "useless"));
    struct outcome outcome = shell("clearfiber check kept/fp.data");
    assert_contains(outcome.out, "perf record -g: of no use for this program, ");
    assert_contains(outcome.out, "Verdict: `perf record -g` is of no use for this program");
    assert_null(strstr(outcome.out, "sound"));
    assert_int_equal(outcome.status, 0);

    outcome = check(1, "--min-complete 50 kept/fp.data");
    assert_string_equal(string(outcome.json, "reason_code"), "under_min_complete");
    assert_false(flag(mode_of(check(0, "--min-complete 50% kept/dwarf.data"), "dwarf"), "useless"));

    outcome = shell("clearfiber check --frequency 2500 -- $FIXTURES/compressing");
    assert_contains(outcome.out, "Verdict: sound, but `perf record -g` is of no use");
}

/* Without the option, DWARF mode would decide alone. */
TEST(a_mode_too_blind_to_judge_fails_the_minimum)
{
    struct outcome outcome =
        shell("clearfiber check --frequency 2500 --min-complete 50 -- $FIXTURES/shapes numbers");
    if (strstr(outcome.out, "perf record -g: sound"))
        skip(); /* this system's libc leaves the frame pointer alone */
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.out,
                    "--min-complete asks for 50%; `perf record --call-graph dwarf` works");
}

TEST(the_minimum_is_met_exactly)
{
    json_t *mode = mode_of(check(0, "--call-graph fp --keep kept -- $FIXTURES/ordinary"), "fp");
    double percent = 100.0 * (double)number(mode, "complete") / (double)number(mode, "samples");
    if (percent > 99.99)
        skip();
    char *met = clf_format("--min-complete %.17g kept/fp.data", percent);
    char *missed = clf_format("--min-complete %.17g kept/fp.data", percent + 0.001);
    check(0, met);
    check(1, missed);
    free(met);
    free(missed);
    expect_unjudged(check(2, "--min-complete 101 kept/fp.data"), "bad_usage", "--min-complete");
}

static json_t *nameless(struct outcome outcome)
{
    return json_array_get(json_object_get(mode_of(outcome, "fp"), "objects_missing_symbols"), 0);
}

static void needs_generated_code(void)
{
    if (shell("test -x $FIXTURES/generating").status != 0)
        skip();
}

TEST(generated_code_needs_frame_pointers)
{
    needs_generated_code();
    struct outcome outcome = check(1, "-- $FIXTURES/generating");
    json_t *mode = mode_of(outcome, "fp"), *group = expect_cause(mode, "no_frame_pointers", "");
    assert_string_equal(string(group, "runtime"), "jit");
    assert_true(number(group, "samples") > number(mode, "samples") * 3 / 4); /* at any address */
    assert_string_equal(string(group, "remedy"), "Have the JIT compiler keep frame pointers.");
    assert_contains(string(expect_cause(mode_of(outcome, "dwarf"), "no_cfi", ""), "remedy"),
                    "--call-graph fp");
    check(0, "--call-graph fp -- $FIXTURES/generating frames");
}

TEST(dwarf_is_not_offered_where_generated_code_would_stop_it)
{
    needs_generated_code();
    json_t *mode =
        mode_of(check(1, "--call-graph fp -- $FIXTURES/generating_without_fp frames"), "fp");
    json_t *group = expect_cause(mode, "no_frame_pointers", "main");
    assert_contains(string(group, "remedy"), "with -fno-omit-frame-pointer.");

    mode = mode_of(check(1, "--call-graph fp -- $FIXTURES/shapes_without_fp"), "fp");
    assert_contains(string(expect_cause(mode, "no_frame_pointers", ""), "remedy"),
                    "--call-graph dwarf");
}

TEST(a_missing_perf_map_qualifies_the_verdict)
{
    needs_generated_code();
    struct outcome outcome = check(0, "--call-graph fp --keep kept -- $FIXTURES/generating frames");
    assert_contains(string(nameless(outcome), "remedy"), "START SIZE NAME");
    outcome = shell("clearfiber check kept/fp.data");
    assert_contains(outcome.out, "missing symbols: ");
    assert_contains(outcome.out, "the code made at run time has no names\n");
    assert_contains(shell("clearfiber report kept/fp.data").err, "START SIZE NAME");

    outcome = shell("clearfiber check --call-graph fp --frequency 2500 -- sh -c "
                    "'echo $$ >pid; exec $FIXTURES/generating frames map'; "
                    "rm /tmp/perf-$(cat pid).map");
    assert_contains(outcome.out, "Verdict: sound");
    assert_null(strstr(outcome.out, "no names"));
}

TEST(a_jitdump_file_asks_to_be_injected)
{
    needs_generated_code();
    struct outcome outcome =
        check(0, "--call-graph fp --keep kept -- $FIXTURES/generating frames dump");
    assert_contains(string(nameless(outcome), "remedy"), "perf inject --jit");
    assert_contains(shell("clearfiber report kept/fp.data").err, "perf inject --jit");
}

/* The second holds the JVM's mark and the third only refers to it, as a plugin would. */
TEST(a_runtime_is_known_by_its_objects_and_not_by_name)
{
    needs_generated_code();
    static const struct {
        const char *library, *runtime;
    } cases[] = {
        {"int nothing;", "jit"},
        {"void *gHotSpotVMStructs;", "java"},
        {"extern int gHotSpotVMStructs __attribute__((weak)); int *use = &gHotSpotVMStructs;",
         "jit"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        char *script =
            clf_format("cp $FIXTURES/generating java && echo '%s' | cc -shared -fPIC -s "
                       "-xc - -o libjvm.so && LD_PRELOAD=$PWD/libjvm.so clearfiber check "
                       "--json --call-graph fp -- ./java",
                       cases[i].library);
        json_t *group = expect_cause(mode_of(shell(script), "fp"), "no_frame_pointers", "");
        assert_string_equal(string(group, "runtime"), cases[i].runtime);
        free(script);
    }
}

/* No option gives Java's code CFI, so once -g works there is nothing left to mend. */
TEST(frame_pointers_decide_alone_for_java)
{
    needs_generated_code();
#define AS_JAVA "LD_PRELOAD=$PWD/libjvm.so clearfiber check --frequency 2500 "
    struct outcome outcome =
        shell("echo 'void *gHotSpotVMStructs;' | cc -shared -fPIC -xc - -o libjvm.so && " AS_JAVA
              "-- $FIXTURES/generating frames");
    assert_contains(outcome.out,
                    "Verdict: sound, but `perf record --call-graph dwarf` is of no use");
    assert_null(strstr(outcome.out, "-mno-omit-leaf-frame-pointer"));
    assert_int_equal(outcome.status, 0);
    assert_int_equal(shell(AS_JAVA "-- $FIXTURES/generating").status, 1);
    assert_int_equal(shell(AS_JAVA "--strict -- $FIXTURES/generating frames").status, 1);
    check(1, "-- $FIXTURES/generating frames"); /* another JIT compiler may be the user's own */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flag_for_frame_pointers_mends_c_and_cxx),
        cmocka_unit_test(the_flag_for_unwind_tables_mends_c),
        cmocka_unit_test(a_mode_that_loses_most_stacks_is_not_called_sound),
        cmocka_unit_test(a_mode_too_blind_to_judge_fails_the_minimum),
        cmocka_unit_test(the_minimum_is_met_exactly),
        cmocka_unit_test(generated_code_needs_frame_pointers),
        cmocka_unit_test(dwarf_is_not_offered_where_generated_code_would_stop_it),
        cmocka_unit_test(a_missing_perf_map_qualifies_the_verdict),
        cmocka_unit_test(a_jitdump_file_asks_to_be_injected),
        cmocka_unit_test(a_runtime_is_known_by_its_objects_and_not_by_name),
        cmocka_unit_test(frame_pointers_decide_alone_for_java),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
