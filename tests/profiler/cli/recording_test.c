/* The ways to make, end and supply a recording, with real perf. */
#include "profiler/support/command.h"

#include <string.h>

#define RECORD "perf record -q --no-bpf-event -e cpu-clock:u --user-callchains -F 2500 "

/* Starts a check of a busy server as process $!, and waits until it has samples enough. */
#define CHECK_A_SERVER                                                                  \
    "rm -rf ready; clearfiber check --json --frequency 2500 -- $FIXTURES/shapes serve " \
    "ready & while [ ! -d ready ] && kill -0 $!; do sleep 0.02; done; "

TEST(a_failing_command_is_never_a_pass)
{
    expect_unjudged(check(2, "-- sh -c '$FIXTURES/shapes; exit 3'"), "command_failed", "status 3");
    expect_unjudged(check(2, "-- sh -c 'kill -KILL $$'"), "command_failed", "signal 9");
}

TEST(too_few_samples_are_never_a_pass)
{
    expect_unjudged(check(2, "--call-graph fp --min-samples 100000 -- true"), "too_few_samples",
                    "100000 needed");
}

TEST(an_interrupt_still_gives_a_result)
{
    struct outcome outcome = shell(CHECK_A_SERVER "ls -ld tmp/* >&2; kill -INT $!; wait $!");
    assert_int_equal(outcome.status, 0);
    assert_true(flag(outcome.json, "interrupted"));
    assert_true(number(mode_of(outcome, "fp"), "complete") > 0);
    assert_contains(outcome.err, "dwarf mode was not checked");
    assert_contains(outcome.err, "drwx------");
}

TEST(termination_leaves_nothing_behind)
{
    expect_unjudged(shell(CHECK_A_SERVER "kill -TERM $!; wait $!"), "interrupted", "signal 15");
}

TEST(a_duration_ends_the_command)
{
    /* Left alone, the server would end by its alarm, and so be reported as failed. */
    check(0, "--call-graph fp --duration 0.4 --min-samples 1 --tolerance 100 -- $FIXTURES/shapes "
             "serve ready");
}

TEST(attaching_leaves_the_process_running)
{
    struct outcome outcome = shell("rm -rf ready; $FIXTURES/shapes serve ready & "
                                   "while [ ! -d ready ] && kill -0 $!; do sleep 0.02; done; "
                                   "clearfiber check --json --duration 0.4 --min-samples 1 -p $!; "
                                   "status=$?; kill $! && exit $status");
    assert_int_equal(outcome.status, 0);
    assert_true(root_samples(mode_of(outcome, "dwarf"), "_start") > 0);
}

TEST(an_ordinary_user_can_check)
{
#define AS_USER "$(test $(id -u) != 0 || echo setpriv --reuid 65534 --regid 65534 --clear-groups) "
    if (shell("test $(cat /proc/sys/kernel/perf_event_paranoid) -le 2 && " AS_USER "true").status !=
        0)
        skip();
    struct outcome outcome =
        shell("chmod 711 . && mkdir -m 777 open && cd open && cp $FIXTURES/shapes $(command -v "
              "clearfiber) . && chmod 755 * && TMPDIR=. " AS_USER
              "./clearfiber check --json --call-graph fp --frequency 2500 -- ./shapes");
    assert_int_equal(outcome.status, 0);
}

TEST(files_and_pipes_from_perf_record)
{
    shell(RECORD "-g $FIXTURES/shapes");
    json_int_t samples = number(mode_of(check(0, ""), "fp"), "samples");
    assert_int_equal(number(mode_of(check(0, "- <perf.data"), "fp"), "samples"), samples);
    expect_unjudged(check(2, "--call-graph dwarf"), "bad_input", "--call-graph fp");
    assert_contains(shell("clearfiber check").out, "perf record -g: sound");

    shell("head -c 2000 perf.data >cut");
    expect_unjudged(check(2, "cut"), "bad_input", "cut short");

    /* Attributes of a size that no perf knows. */
    shell("cp perf.data newer && printf '\\0\\10' | dd of=newer bs=1 conv=notrunc "
          "seek=$(($(od -An -tu8 -j24 -N8 perf.data) + 4))");
    expect_unjudged(check(2, "newer"), "bad_input", "a newer perf");

    struct outcome piped = shell(RECORD "-g -o - $FIXTURES/shapes | clearfiber check --json -");
    assert_int_equal(piped.status, 0);

    shell(RECORD "-o flat true");
    expect_unjudged(check(2, "flat"), "bad_input", "no call graphs");
}

TEST(a_replaced_program_is_not_taken_for_the_recorded_one)
{
    shell("cp $FIXTURES/shapes program && " RECORD "-N --call-graph dwarf -o old ./program && "
          "rm -rf program .debug && cp $FIXTURES/ordinary program");
    expect_unjudged(check(2, "old"), "missing_object", "replaced by another build");
}

/* The command stops perf, its parent, while it works, so perf's buffer must overflow. */
TEST(lost_samples_are_counted_and_can_fail_the_check)
{
    shell(RECORD "-m 2 -g -o lossy sh -c "
                 "'kill -STOP $PPID; $FIXTURES/shapes; kill -CONT $PPID; $FIXTURES/shapes'");
    struct outcome outcome = shell("clearfiber check --json --min-samples 1 lossy");
    assert_true(number(mode_of(outcome, "fp"), "lost") > 0);
    check(1, "--min-samples 1 --tolerance 100 --max-lost 0 lossy");
}

TEST(odd_names_stay_text)
{
    shell("cp $FIXTURES/shapes \"$(printf 'a (b)\\n\\033c')\"");
    struct outcome outcome = check(1, "--call-graph dwarf --keep kept -- ./a\\ * odd");
    json_t *group = expect_cause(mode_of(outcome, "dwarf"), "stack_copy_too_small", "odd");
    assert_string_equal(string(group, "last_good_frame"), "odd\\xc2\\x9b\\xff");
    assert_contains(string(group, "object"), "/a (b)\\x0a\\x1bc");

    outcome = shell("clearfiber check kept/dwarf.data");
    assert_contains(outcome.out, "compute <- odd\\xc2\\x9b\\xff");
    assert_null(strpbrk(outcome.out, "\033\x9b\xff"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failing_command_is_never_a_pass),
        cmocka_unit_test(too_few_samples_are_never_a_pass),
        cmocka_unit_test(an_interrupt_still_gives_a_result),
        cmocka_unit_test(termination_leaves_nothing_behind),
        cmocka_unit_test(a_duration_ends_the_command),
        cmocka_unit_test(attaching_leaves_the_process_running),
        cmocka_unit_test(an_ordinary_user_can_check),
        cmocka_unit_test(files_and_pipes_from_perf_record),
        cmocka_unit_test(a_replaced_program_is_not_taken_for_the_recorded_one),
        cmocka_unit_test(lost_samples_are_counted_and_can_fail_the_check),
        cmocka_unit_test(odd_names_stay_text),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
