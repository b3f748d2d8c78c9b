/* `check` launches perf only for what only perf can give: a recording, and its stacks. The rest
 * comes from our own reading of the header. */
#include "profiler/support/command.h"

#include "base/memory.h"

#include <stdlib.h>

#define RECORD "perf record -q --no-bpf-event --user-callchains -F 2500 "
#define CHECK "clearfiber check --json --min-samples 1 "

/* Parts of a wrapper, which make the installed perf act as either kind. */
#define WITH_DSOFF                             \
    "$REAL script -h 2>&1 | grep -q dsoff || " \
    "for word; do shift; set -- \"$@\" \"${word%,dsoff}\"; done"
#define WITHOUT_DSOFF "case $* in *,dsoff*) exit 129;; esac"

/* Runs `script` with a wrapper for perf on PATH, which lists its subcommands in `launches`. */
static struct outcome with_wrapper(const char *behaviour, const char *script)
{
    char *line = clf_format("mkdir -p wrapper; : >launches; export REAL=$(command -v perf)\n"
                            "cat >wrapper/perf <<'END'\n"
                            "#!/bin/sh\n"
                            "printf '%%s ' \"$1\" >>launches\n"
                            "%s\n"
                            "exec $REAL \"$@\"\n"
                            "END\n"
                            "chmod +x wrapper/perf; PATH=$PWD/wrapper:$PATH; %s",
                            behaviour, script);
    struct outcome outcome = shell(line);
    free(line);
    return outcome;
}

static void expect_launches(const char *behaviour, const char *script, const char *expected)
{
    struct outcome outcome = with_wrapper(behaviour, script);
    json_t *mode = json_array_get(json_object_get(outcome.json, "modes"), 0);
    assert_string_equal(string(mode, "unwinder"), "perf");
    assert_true(number(mode, "samples") > 0);
    assert_string_equal(shell("cat launches").out, expected);
}

TEST(a_file_takes_one_launch)
{
    shell(RECORD "-e cpu-clock:u -g -o file $FIXTURES/shapes;" RECORD
                 "-e cpu-clock:u -g -o - $FIXTURES/shapes >piped");
    expect_launches(WITH_DSOFF, CHECK "file", "script ");
    expect_launches(WITH_DSOFF, CHECK "piped", "script ");
    expect_launches(WITH_DSOFF, "cat piped | " CHECK "-", "script ");
}

TEST(a_command_takes_two_launches_a_mode)
{
    expect_launches(WITH_DSOFF, CHECK "--call-graph fp -- $FIXTURES/shapes", "record script ");
    expect_launches(WITH_DSOFF, CHECK "-- $FIXTURES/shapes", "record script record script ");
}

TEST(a_perf_without_dsoff_refuses_it_only_once)
{
    expect_launches(WITHOUT_DSOFF, CHECK "-- $FIXTURES/shapes",
                    "record script script record script ");
}

/* Writes to the recording and then stalls, as perf does on a busy machine. */
#define SLOW_TO_START                                                                          \
    "for word; do case $word in --output=*) file=${word#*=}; echo >$file; sleep 1; rm $file; " \
    "esac; done"
#define WITHOUT_CONTROL "case $* in *--control*) exit 129;; esac"

TEST(a_duration_leaves_out_the_start_of_perf)
{
    expect_launches(
        WITH_DSOFF ";" SLOW_TO_START,
        CHECK "--call-graph fp --tolerance 100 --duration 0.4 -- $FIXTURES/shapes serve ready",
        "record record script ");
}

TEST(a_perf_without_control_still_keeps_to_a_duration)
{
    struct outcome outcome = with_wrapper(
        WITHOUT_CONTROL, "clearfiber record --call-graph fp --duration 0.1 -- sleep 300");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(shell("cat launches").out, "version record record ");
}

TEST(only_events_in_the_leading_mode_are_judged)
{
    static const char *const outputs[] = {"-o mixed", "-o - >mixed"};
    for (size_t i = 0; i < CLF_COUNT_OF(outputs); i++) {
        char *script =
            clf_format("rm -f mixed;" RECORD "-e task-clock/call-graph=no/u -e cpu-clock:u -g %s "
                       "$FIXTURES/shapes && perf script -i mixed -G -F event | grep -c cpu-clock",
                       outputs[i]);
        long printed = strtol(shell(script).out, NULL, 10);
        free(script);
        json_t *mode = mode_of(shell(CHECK "mixed"), "fp");
        assert_true(printed > 0);
        assert_int_equal(number(mode, "samples") + number(mode, "kernel_only"), printed);
    }
}

TEST(a_build_id_in_a_mapping_tells_a_replaced_program)
{
    if (shell("cp $FIXTURES/shapes program && " RECORD "-e cpu-clock:u -z --buildid-mmap "
              "--call-graph dwarf -o compressed ./program")
            .status != 0)
        skip(); /* it takes a perf with zstd, and Linux 5.12 */
    shell("rm -rf program .debug && cp $FIXTURES/ordinary program");
    expect_unjudged(check(2, "--min-samples 1 compressed"), "missing_object",
                    "replaced by another build");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_takes_one_launch),
        cmocka_unit_test(a_command_takes_two_launches_a_mode),
        cmocka_unit_test(a_perf_without_dsoff_refuses_it_only_once),
        cmocka_unit_test(a_duration_leaves_out_the_start_of_perf),
        cmocka_unit_test(a_perf_without_control_still_keeps_to_a_duration),
        cmocka_unit_test(only_events_in_the_leading_mode_are_judged),
        cmocka_unit_test(a_build_id_in_a_mapping_tells_a_replaced_program),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
