/* Which build of an object `check` judges by, where it finds that, and what it does when perf is of
 * no help. */
#include "profiler/unwind/stacks.h"

#include "base/memory.h"

#include <stdlib.h>

#define RECORD "perf record -q --no-bpf-event -e cpu-clock:u --user-callchains -F 2500 "

#ifdef __x86_64__
static void build_replaceable(const char *link)
{
    run("compile='cc -O2 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer %s "
        "%s/../fixtures/replaceable.c'; "
        "$compile -DFIRST_BUILD -shared -fPIC -o libwork.so && "
        "$compile -DSECOND_BUILD -shared -fPIC -o second.so && "
        "$compile -o program -L. -lwork -Wl,-rpath,$PWD",
        link, SOURCE_DIRECTORY);
}

TEST(a_library_replaced_while_recording_is_not_judged_by_the_new_build)
{
    static const char *const links[] = {"-Wl,--build-id", "-Wl,--build-id=none"};
    for (size_t i = 0; i < CLF_COUNT_OF(links); i++) {
        build_replaceable(links[i]);
        struct outcome outcome =
            shell("clearfiber check --json --frequency 2500 --call-graph dwarf "
                  "-- ./program second.so libwork.so");
        assert_null(strstr(outcome.out, "never_ran"));
        expect_unjudged(outcome, "missing_object", "libwork.so");

        build_replaceable(links[i]);
        outcome = check(0, "--call-graph fp -- ./program second.so libwork.so");
        assert_null(strstr(outcome.out, "never_ran"));
    }
}

/* perf then lists the new build's id as the recorded one. */
TEST(nor_is_it_in_a_recording_that_perf_made)
{
    build_replaceable("-Wl,--build-id");
    run("rm -f perf.data; " RECORD "-g ./program second.so libwork.so");
    assert_null(strstr(check(0, "perf.data").out, "never_ran"));
    struct outcome reported = shell("clearfiber report --format json");
    assert_contains(reported.out, "libwork.so");
    assert_null(strstr(reported.out, "never_ran"));
}

TEST(objects_are_found_where_report_finds_them)
{
    run("mkdir -p gone aside root/$PWD/gone && cp $FIXTURES/roots gone && " RECORD
        "-N -g -o fp.data gone/roots marked && " RECORD
        "-N --call-graph dwarf -o dwarf.data gone/roots marked && "
        "cp gone/roots aside && mv gone/roots root/$PWD/gone");
    expect_unjudged(check(2, "fp.data"), "missing_object", "gone/roots");
    assert_true(root_samples(mode_of(check(0, "--debug-dir aside fp.data"), "fp"), "marked_root"));
    assert_true(root_samples(mode_of(check(0, "--sysroot root fp.data"), "fp"), "marked_root"));
    /* perf's own unwinder needs the object too, and knows only of a sysroot. */
    expect_unjudged(check(2, "--debug-dir aside dwarf.data"), "missing_object", "gone/roots");
    json_t *mode = mode_of(check(0, "--tolerance 10 --sysroot root dwarf.data"), "dwarf");
    assert_true(root_samples(mode, "marked_root"));
}
#endif

TEST(a_perf_that_is_only_a_wrapper_counts_as_none)
{
    run(RECORD "-g -o file $FIXTURES/shapes && mkdir wrapper && "
               "printf '#!/bin/sh\\necho WARNING: perf not found for kernel 6.8 >&2; exit 2' "
               ">wrapper/perf && chmod +x wrapper/perf");
    struct outcome outcome = shell("PATH=$PWD/wrapper:$PATH clearfiber check --json file");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(string(mode_of(outcome, "fp"), "unwinder"), "clearfiber");
    expect_unjudged(shell("PATH=$PWD/wrapper:$PATH clearfiber check --json -- true"), "no_perf",
                    "not found for kernel");
}

/* Checks fp.data, and has gdb hold the command at `function` while the shell runs `change`. */
static struct outcome check_during(const char *path, const char *function, const char *change)
{
    char *script = clf_format(
        "gdb -q -batch -nx -return-child-result -ex 'handle SIGBUS nostop pass' "
        "-ex \"set environment PATH %s\" -ex 'tbreak %s' "
        "-ex 'run check --json fp.data >held.out 2>held.err' -ex 'shell %s' -ex continue "
        "clearfiber >gdb.log 2>&1 && status=0 || status=$?; "
        "cat held.out; cat held.err >&2; exit $status",
        path, function, change);
    struct outcome outcome = shell(script);
    free(script);
    return outcome;
}

#define WHOLE "cp $FIXTURES/shapes subject"
#define EMPTY ": >subject"

TEST(an_object_that_changes_in_mid_check_gets_no_verdict)
{
    require("command -v gdb");
    run(WHOLE " && " RECORD "-N -g -o fp.data ./subject");
    static const struct {
        const char *before, *path, *function, *change;
    } cases[] = {
        /* While it is mapped. */
        {WHOLE, "$PATH", "clf_diagnose", EMPTY},
        {WHOLE, "/no-perf", "clf_symbolize", EMPTY},
        /* Between two readers. */
        {WHOLE, "$PATH", "clf_recover", "cp $FIXTURES/roots subject"},
        {WHOLE, "$PATH", "clf_check", "rm subject; " WHOLE},
        {EMPTY, "/no-perf", "clf_check", WHOLE},
        {"rm subject", "$PATH", "clf_check", WHOLE},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        run("%s", cases[i].before);
        expect_unjudged(check_during(cases[i].path, cases[i].function, cases[i].change),
                        "missing_object", "subject changed while it was read");
    }
    assert_int_equal(check_during("$PATH", "clf_diagnose", "chmod 700 subject").status, 0);
}

/* As a JIT compiler's dump file does. */
TEST(a_mapped_file_that_is_no_object_may_grow_in_mid_check)
{
    require("command -v gdb");
    run("echo 'int main(int c, char **v) { mmap(0, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, "
        "open(\"notes\", O_RDONLY), 0); return execv(v[1], v + 1); }' | "
        "cc -x c -include sys/mman.h -include fcntl.h -include unistd.h -o mapper - && "
        "echo text >notes && " RECORD "-N -g -o fp.data ./mapper $FIXTURES/shapes && "
        "perf script -i fp.data --show-mmap-events >events && grep -q /notes events");
    assert_int_equal(check_during("$PATH", "clf_check", "echo more >>notes").status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifdef __x86_64__
        cmocka_unit_test(a_library_replaced_while_recording_is_not_judged_by_the_new_build),
        cmocka_unit_test(nor_is_it_in_a_recording_that_perf_made),
        cmocka_unit_test(objects_are_found_where_report_finds_them),
#endif
        cmocka_unit_test(an_object_that_changes_in_mid_check_gets_no_verdict),
        cmocka_unit_test(a_mapped_file_that_is_no_object_may_grow_in_mid_check),
        cmocka_unit_test(a_perf_that_is_only_a_wrapper_counts_as_none),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
