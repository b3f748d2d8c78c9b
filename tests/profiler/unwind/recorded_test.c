/* The unwinder on real recordings. */
#include "stacks.h"

#include <sys/resource.h>

#define DWARF "--call-graph dwarf"
#define ANY CLF_STACK_VERDICTS
#define FRAMED "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"
#define WITHOUT_PERF "c=$(command -v clearfiber); PATH=$PWD/tmp $c check "

static void build(const char *compiler)
{
    run("%s -O2 -g -Wl,--build-id -o program '%s/program.c'", compiler, SOURCE_DIRECTORY);
}

/* The loader and the C library lose the odd sample as a program starts. */
static void assert_nearly_all(uint64_t part, uint64_t whole)
{
    assert_in_range(part, whole - whole / 50 - 2, whole);
}

static void expect_as_perf(const char *options, const char *command)
{
    struct recording recording;
    record(&recording, options, command);
    struct comparison comparison = compare_with_perf(&recording);
    assert_true(comparison.complete > recording.samples / 2);
    assert_int_equal(comparison.different, 0);
    recording_deinit(&recording);
}

TEST(python_equals_perf)
{
    require("test -x /usr/bin/python3.11");
    run("cat >work.py <<END\n"
        "import json, re, time\n"
        "while time.process_time() < 0.4:\n"
        "    rows = json.loads(json.dumps([{'a': i * 7 & 15, 'b': str(i)} for i in range(300)]))\n"
        "    re.findall('[0-9]+', repr(sorted(rows, key=lambda row: row['a'])))\n"
        "END");
    expect_as_perf(DWARF ",16384", "/usr/bin/python3.11 work.py");
}

static long children_user_milliseconds(void)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return used.ru_utime.tv_sec * 1000 + used.ru_utime.tv_usec / 1000;
}

TEST(compiler_equals_perf)
{
    require("test -x \"$(gcc -print-prog-name=cc1)\"");
    const char *compile = "$(gcc -print-prog-name=cc1) -quiet -O2 work.c -o work.s";
    /* The source grows until this CPU takes long enough over it to be sampled. */
    for (long functions = 40, spent = 0; spent < 100; functions *= 2) {
        run("for i in $(seq %ld); do echo \"int f$i(int *a, int n) { int s = $i; "
            "while (n--) s += a[n] * n ^ s / $i; return s; }\"; done >work.c",
            functions);
        long before = children_user_milliseconds();
        run("%s", compile);
        spent = children_user_milliseconds() - before;
    }
    expect_as_perf(DWARF ",32768", compile);
}

TEST(chains_equal_perf)
{
    expect_as_perf("-g", "'" WORKLOAD "' compute");
}

TEST(our_root_ends_a_frame_pointer_chain_exactly)
{
    struct recording recording;
    record(&recording, "-g", "'" WORKLOAD "' compute");
    const char *chain = "compute_outer compute_body clf_coro_start clf_fiber_root ";
    assert_true(samples_in(&recording, chain, CLF_STACK_WHOLE) > recording.samples / 10);
    recording_deinit(&recording);
}

/* The fault is the smallest there is: one caller of one stack, off by one byte. */
TEST(comparison_catches_a_wrong_address)
{
    struct recording recording;
    record(&recording, DWARF, "$FIXTURES/shapes_without_fp");
    assert_int_equal(compare_with_perf(&recording).different, 0);
    struct clf_stack *heaviest = recording.profile.stacks;
    for (size_t i = 0; i < recording.profile.stack_count; i++)
        if (recording.profile.stacks[i].samples > heaviest->samples)
            heaviest = &recording.profile.stacks[i];
    struct clf_frame frame = *clf_profile_frame(&recording.profile, heaviest->frames[2]);
    frame.offset++;
    uint32_t *frames =
        recording.profile.stack_keys.entries[heaviest - recording.profile.stacks].key;
    frames[2] = clf_profile_add_frame(&recording.profile, &frame);
    assert_int_equal(compare_with_perf(&recording).different, heaviest->samples);
    recording_deinit(&recording);
}

TEST(our_switch_is_complete)
{
    struct recording recording;
    record(&recording, DWARF, "'" WORKLOAD "' switch");
    assert_nearly_all(recording.by_verdict[CLF_STACK_WHOLE], recording.samples);
    assert_int_equal(recording.by_verdict[CLF_CUT_BAD_ROOT], 0);
    assert_int_equal(compare_with_perf(&recording).different, 0);
    recording_deinit(&recording);
}

static void expect_exact_calls(const char *compiler)
{
    struct recording recording;
    build(compiler);
    record(&recording, DWARF, "./program");
    uint64_t in_leaf = samples_in(&recording, "leaf parent calls realigned main ", CLF_STACK_WHOLE);
    uint64_t in_parent = samples_in(&recording, "parent calls realigned main ", CLF_STACK_WHOLE);
    assert_true(in_leaf + in_parent > recording.samples / 4);
    assert_int_equal(in_leaf, samples_in(&recording, "leaf ", ANY));
    assert_int_equal(in_parent, samples_in(&recording, "parent ", ANY));
    recording_deinit(&recording);
}

TEST(gcc_epilogues_and_expressions)
{
    expect_exact_calls("gcc " FRAMED);
}

TEST(clang_epilogues)
{
    require("command -v clang");
    expect_exact_calls("clang " FRAMED);
}

TEST(debug_frame_serves_as_cfi)
{
    expect_exact_calls(
        "gcc -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables");
}

TEST(frame_pointers_bridge_code_without_cfi)
{
    struct recording recording;
    build("gcc " FRAMED " -fno-asynchronous-unwind-tables -fno-unwind-tables -Wl,--strip-debug");
    record(&recording, DWARF, "./program signal");
    assert_nearly_all(recording.by_verdict[CLF_STACK_GAPPED] +
                          recording.by_verdict[CLF_STACK_WHOLE],
                      recording.samples);
    assert_true(samples_in(&recording, "parent calls on_signal ", ANY) +
                    samples_in(&recording, "leaf parent calls on_signal ", ANY) >
                0);
    recording_deinit(&recording);
}

TEST(signal_frames)
{
    struct recording recording;
    record(&recording, DWARF, "$FIXTURES/shapes signal");
    assert_nearly_all(samples_in(&recording, "compute on_signal * * * ", CLF_STACK_WHOLE),
                      samples_in(&recording, "compute ", ANY));
    assert_nearly_all(recording.by_verdict[CLF_STACK_WHOLE], recording.samples);
    recording_deinit(&recording);
    record(&recording, DWARF, "$FIXTURES/shapes alternate");
    assert_nearly_all(recording.by_verdict[CLF_CUT_OTHER_STACK], recording.samples);
    recording_deinit(&recording);
}

TEST(vdso_and_plt)
{
    struct recording recording;
    build("gcc -fomit-frame-pointer");
    record(&recording, DWARF, "./program clock");
    assert_nearly_all(recording.by_verdict[CLF_STACK_WHOLE], recording.samples);
    assert_true(samples_in(&recording, "* * read_clock clocks main ", CLF_STACK_WHOLE) > 0);
    recording_deinit(&recording);
}

TEST(frameless_leaf_is_not_certified)
{
    struct recording recording;
    build("gcc -fno-omit-frame-pointer -momit-leaf-frame-pointer");
    record(&recording, "-g", "./program");
    assert_true(samples_in(&recording, "leaf ", ANY) > 0);
    assert_int_equal(samples_in(&recording, "leaf ", CLF_STACK_WHOLE),
                     samples_in(&recording, "leaf parent ", CLF_STACK_WHOLE));
    assert_int_equal(samples_in(&recording, "leaf calls ", CLF_STACK_GAPPED),
                     samples_in(&recording, "leaf calls ", ANY));
    recording_deinit(&recording);
}

TEST(small_copy_is_blamed_with_a_size_to_try)
{
    struct recording recording;
    record(&recording, DWARF ",8192", "$FIXTURES/shapes big");
    assert_nearly_all(recording.by_verdict[CLF_CUT_STACK_COPY], recording.samples);
    assert_contains(shell("clearfiber report --format folded").err, "dwarf,32768");
    struct outcome outcome = shell(WITHOUT_PERF "--json perf.data");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.out, "dwarf,32768");
    recording_deinit(&recording);
    record(&recording, DWARF ",32768", "$FIXTURES/shapes big");
    assert_nearly_all(recording.by_verdict[CLF_STACK_WHOLE], recording.samples);
    assert_int_equal(shell(WITHOUT_PERF "perf.data").status, 0);
    recording_deinit(&recording);
}

TEST(deep_chain_never_poses_as_whole)
{
    struct recording recording;
    require("test $(cat /proc/sys/kernel/perf_event_max_stack) -lt 300");
    build("gcc " FRAMED);
    record(&recording, "-g", "./program deep");
    assert_nearly_all(recording.by_verdict[CLF_CUT_DEPTH_LIMIT], recording.samples);
    run("clearfiber report --format folded >folded && grep -q '^.truncated.;' folded && "
        "! grep -v '^.truncated.;' folded | grep 'recurse;calls'");
    recording_deinit(&recording);
    record(&recording, DWARF ",16384", "./program deep");
    assert_nearly_all(recording.by_verdict[CLF_STACK_WHOLE], recording.samples);
    recording_deinit(&recording);
}

TEST(planted_root_is_cut_and_fails_the_check)
{
    struct recording recording;
    record(&recording, DWARF, "$FIXTURES/ucontext_fiber");
    if (strcmp(recording.profile.architecture, "x86_64") == 0) {
        assert_true(recording.by_verdict[CLF_CUT_BAD_ROOT] > recording.samples / 2);
        struct outcome outcome = shell(WITHOUT_PERF "--json perf.data");
        assert_int_equal(outcome.status, 1);
        assert_string_equal(string(outcome.json, "reason_code"), "unterminated_fiber_stack");
    }
    recording_deinit(&recording);
}

TEST(check_adds_what_we_recover)
{
    struct recording recording;
    require("test -x $FIXTURES/linger_epilogue");
    record(&recording, DWARF, "$FIXTURES/linger_epilogue");
    json_t *mode = mode_of(check(1, "--strict perf.data"), "dwarf");
    assert_string_equal(string(mode, "unwinder"), "perf");
    assert_true(number(mode, "complete") < number(mode, "samples") / 2);
    assert_nearly_all((uint64_t)number(json_object_get(mode, "clearfiber"), "complete"),
                      recording.samples);
    assert_contains(shell("clearfiber check perf.data").out, "complete without perf");

    mode = mode_of(shell(WITHOUT_PERF "--json - <perf.data"), "dwarf");
    assert_string_equal(string(mode, "unwinder"), "clearfiber");
    assert_nearly_all((uint64_t)number(mode, "complete"), recording.samples);
    assert_contains(shell(WITHOUT_PERF "perf.data").out, "perf is not installed");
    recording_deinit(&recording);

    record(&recording, "", "$FIXTURES/shapes");
    expect_unjudged(shell(WITHOUT_PERF "--json perf.data"), "bad_input", "no call graphs");
    recording_deinit(&recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_equals_perf),
        cmocka_unit_test(compiler_equals_perf),
        cmocka_unit_test(chains_equal_perf),
        cmocka_unit_test(our_root_ends_a_frame_pointer_chain_exactly),
        cmocka_unit_test(comparison_catches_a_wrong_address),
        cmocka_unit_test(our_switch_is_complete),
        cmocka_unit_test(gcc_epilogues_and_expressions),
        cmocka_unit_test(clang_epilogues),
        cmocka_unit_test(debug_frame_serves_as_cfi),
        cmocka_unit_test(frame_pointers_bridge_code_without_cfi),
        cmocka_unit_test(signal_frames),
        cmocka_unit_test(vdso_and_plt),
        cmocka_unit_test(frameless_leaf_is_not_certified),
        cmocka_unit_test(small_copy_is_blamed_with_a_size_to_try),
        cmocka_unit_test(deep_chain_never_poses_as_whole),
        cmocka_unit_test(planted_root_is_cut_and_fails_the_check),
        cmocka_unit_test(check_adds_what_we_recover),
    };
    if (!perf_works())
        return TEST_SKIPPED;
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
