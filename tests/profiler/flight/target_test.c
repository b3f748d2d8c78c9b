/* Reading the flight recorder of another process, alive or in a core. */
#include "flights.h"

#include "profiler/dump/subject.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM "\"$FIXTURES\"/flight_subject"
#define SUBJECT_TEST(name) cmocka_unit_test_teardown(name, clean_up)

static bool uses_gcore;

static int clean_up(void **state)
{
    unlink("core");
    stop_subject(state);
    return forget_flight(state);
}

static void tell(const char *letters)
{
    for (; *letters; letters++)
        assert_int_equal(tell_subject(*letters), 0);
}

static void read_until_there_is(pid_t pid, int64_t duration, const char *label,
                                enum clf_flight_kind kind)
{
    do
        read_process(pid, duration);
    while (!find_event(label, kind));
}

static void expect_ticks(void)
{
    assert_string_equal(own_stack(event_of("tick", CLF_FLIGHT_PARK)), " rest tick");
    assert_string_equal(own_stack(event_of("tick", CLF_FLIGHT_RUN)), " tick");
    assert_contains(flight.program, "flight_subject");
}

static void expect_stuck_turns(bool knows_activity)
{
    const struct clf_flight_event *computes = event_of("computes", CLF_FLIGHT_STALL);
    const struct clf_flight_event *blocks = event_of("blocks", CLF_FLIGHT_STALL);
    assert_string_equal(own_stack(computes), " spin_here compute");
    assert_contains(own_stack(blocks), " block_here");
    assert_int_equal(nearest(computes, -1, CLF_FLIGHT_RUN)->fiber, computes->fiber);
    assert_int_equal(nearest(blocks, -1, CLF_FLIGHT_RUN)->fiber, blocks->fiber);
    if (!knows_activity)
        return;
    assert_int_equal(computes->detail, CLF_FLIGHT_COMPUTES);
    assert_int_equal(blocks->detail, CLF_FLIGHT_BLOCKS);
    assert_true(nearest(computes, 1, CLF_FLIGHT_USAGE)->usage.cpu >=
                nearest(computes, -1, CLF_FLIGHT_USAGE)->usage.cpu - CLF_MILLISECOND);
    assert_true(nearest(blocks, 1, CLF_FLIGHT_USAGE)->usage.blocks >
                nearest(blocks, -1, CLF_FLIGHT_USAGE)->usage.blocks);
}

TEST(a_running_process_is_read_with_or_without_frame_pointers)
{
    static const char *const scripts[] = {"CLEARFIBER_FLIGHT=1 exec " PROGRAM,
                                          "CLEARFIBER_FLIGHT=64K exec " PROGRAM "_bare"};
    for (int i = 0; i < 2; i++) {
        pid_t pid = start_subject(scripts[i]);
        tell("ft"); /* reading needs no control */
        read_until_there_is(pid, 0, "tick", CLF_FLIGHT_WAKE);
        expect_ticks();
        assert_int_equal(flight.pid, pid);
        assert_int_equal(flight.source, CLF_FLIGHT_FROM_PROCESS);
    }
}

TEST(turns_that_never_end_have_their_stacks)
{
    pid_t pid = start_subject("CLEARFIBER_FLIGHT=1 exec " PROGRAM);
    tell("bc");
    read_process(pid, 0);
    expect_stuck_turns(true);
    tell("s");
    read_file("saved");
    expect_stuck_turns(true);
}

/* The ring is overwritten many times in each millisecond. */
TEST(no_event_is_torn)
{
    pid_t pid = start_subject("CLEARFIBER_FLIGHT=16K exec " PROGRAM);
    tell("n");
    for (size_t labels = 0, reads = 0; labels < 2000 || reads < 10; reads++) {
        read_process(pid, 0);
        int last = -1;
        FOR_EACH_EVENT(event)
        {
            if (event->kind != CLF_FLIGHT_LABEL)
                continue;
            int digit = *flight.labels[event->label] - '0';
            assert_true(last < 0 || digit == (last + 1) % 7 || digit == 0);
            last = digit;
            labels++;
        }
    }
    assert_true(flight.overwritten > 0);
}

TEST(watching_outlasts_the_ring)
{
    pid_t pid = start_subject("CLEARFIBER_FLIGHT=32K exec " PROGRAM);
    tell("t");
    /* A ring holds 1,023 events. It may be overrun if we get no CPU for long. */
    for (int64_t duration = CLF_SECOND / 4; flight.event_count <= 1100; duration += duration / 2) {
        assert_true(duration < 20 * CLF_SECOND);
        read_process(pid, duration);
    }
    expect_ticks();
}

static void expect_off(void)
{
    assert_int_equal(tell_subject('s'), -ESRCH);
}

TEST(it_is_turned_on_from_outside_and_off_again)
{
    pid_t pid = start_subject("exec " PROGRAM);
    read_process(pid, CLF_MILLISECOND); /* its workers are asleep */
    assert_int_equal(count_events(CLF_FLIGHT_RUN), 0);
    expect_off();
    tell("t");
    read_until_there_is(pid, 50 * CLF_MILLISECOND, "tick", CLF_FLIGHT_WAKE);
    assert_true(flight.until - flight.whole_from >= 50 * CLF_MILLISECOND);
    read_until_there_is(pid, 50 * CLF_MILLISECOND, "tick", CLF_FLIGHT_PARK);
    assert_string_equal(own_stack(event_of("tick", CLF_FLIGHT_PARK)), " rest tick");
    while (tell_subject('s') == 0) /* at once, unless a worker seemed stuck */
        usleep(1000);
    expect_off();
    tell("f");
    expect_process_refused(pid, "forbidden", "forbids");
}

TEST(a_worker_that_was_stuck_beforehand_is_seen)
{
    pid_t pid = start_subject("exec " PROGRAM);
    tell("b");
    read_process(pid, 20 * CLF_MILLISECOND);
    const struct clf_flight_event *stall = event_of("blocks", CLF_FLIGHT_STALL);
    assert_contains(own_stack(stall), " block_here");
    assert_string_equal(own_stack(nearest(stall, -1, CLF_FLIGHT_RUN)), " block");
    assert_int_equal(nearest(stall, -1, CLF_FLIGHT_RUN)->time, flight.whole_from);
}

TEST(what_was_seen_is_kept_if_the_process_dies)
{
    pid_t pid = start_subject("CLEARFIBER_FLIGHT=1 exec " PROGRAM);
    tell("t");
    read_until_there_is(pid, 0, "tick", CLF_FLIGHT_WAKE);
    /* The handler for SIGINT shows that the watch has begun. */
    pid_t killer = fork();
    if (killer == 0) {
        char *script = NULL;
        if (asprintf(&script,
                     "until grep -q '^SigCgt:.*[2367abef]$' /proc/%d/status; do sleep 0.02; done; "
                     "sleep 0.3; kill -KILL %d",
                     getppid(), pid) > 0)
            execl("/bin/sh", "sh", "-c", script, NULL);
        _exit(127);
    }
    read_process(pid, 3600 * CLF_SECOND);
    waitpid(killer, NULL, 0);
    assert_true(has_warning("ended"));
    FOR_EACH_EVENT(event)
    if (event->kind == CLF_FLIGHT_PARK)
        assert_string_equal(own_stack(event), " rest tick");
}

TEST(a_bad_variable_is_explained)
{
    static const char *const values[] = {"yes", "2K", "2G", "4096", "8MB", "99999999999999999999G"};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        struct outcome outcome = run("printf s | CLEARFIBER_FLIGHT=%s " PROGRAM, values[i]);
        assert_contains(outcome.err, "a size from 4K to 1G");
        assert_contains(outcome.out, "\n-3\n");
    }
    assert_string_equal(shell("CLEARFIBER_FLIGHT=0 " PROGRAM " </dev/null").err, "");
}

TEST(another_program_is_refused)
{
    expect_process_refused(start_subject("echo $$; read -r _"), "no_fibers", "scheduler");
}

int run_process_tests(void)
{
    const struct CMUnitTest tests[] = {
        SUBJECT_TEST(a_running_process_is_read_with_or_without_frame_pointers),
        SUBJECT_TEST(turns_that_never_end_have_their_stacks),
        SUBJECT_TEST(no_event_is_torn),
        SUBJECT_TEST(watching_outlasts_the_ring),
        SUBJECT_TEST(it_is_turned_on_from_outside_and_off_again),
        SUBJECT_TEST(a_worker_that_was_stuck_beforehand_is_seen),
        SUBJECT_TEST(what_was_seen_is_kept_if_the_process_dies),
        SUBJECT_TEST(a_bad_variable_is_explained),
        SUBJECT_TEST(another_program_is_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}

static pid_t make_core_with_rings(void)
{
    pid_t pid = start_subject("CLEARFIBER_FLIGHT=256K exec " PROGRAM);
    tell("t");
    read_until_there_is(pid, 0, "tick", CLF_FLIGHT_WAKE);
    tell("bc");
    dump_core(pid, uses_gcore);
    return pid;
}

TEST(a_core_has_the_rings_and_the_running_stacks)
{
    pid_t pid = make_core_with_rings();
    read_file("core");
    assert_int_equal(flight.source, CLF_FLIGHT_FROM_CORE);
    assert_int_equal(flight.pid, pid);
    expect_ticks();
    expect_stuck_turns(false);

    assert_int_equal(truncate("core", 20000), 0);
    struct clf_error error = {0};
    forget_flight(NULL);
    assert_false(clf_flight_read_file(&flight, "core", NULL, (struct clf_search){0}, &error));
    assert_contains(error.message, "cut short");
}

static struct outcome trace_damaged(bool as_json)
{
    struct outcome outcome = run("clearfiber trace --format %s core", as_json ? "json" : "text");
    if (outcome.status != 0) {
        assert_contains(outcome.err, "clearfiber: ");
    } else if (as_json) {
        /* A damaged id may be too large for Jansson's integers. */
        json_t *json = json_loads(outcome.out, JSON_DECODE_INT_AS_REAL, NULL);
        assert_non_null(json);
        json_decref(json);
    }
    return outcome;
}

TEST(random_damage_to_a_core_never_crashes_or_hangs_trace)
{
    make_core_with_rings();
    assert_int_equal(trace_damaged(true).status, 0);
    try_on_damaged_core(trace_damaged);
}

TEST(a_core_without_the_recorder_says_so)
{
    dump_core(start_subject("exec " PROGRAM), uses_gcore);
    expect_file_refused("core", "recorder_off", "CLEARFIBER_FLIGHT=1");
}

int run_dumped_tests(bool by_gcore)
{
    const struct CMUnitTest tests[] = {
        SUBJECT_TEST(a_core_has_the_rings_and_the_running_stacks),
        SUBJECT_TEST(random_damage_to_a_core_never_crashes_or_hangs_trace),
        SUBJECT_TEST(a_core_without_the_recorder_says_so),
    };
    uses_gcore = by_gcore;
    return can_make_cores(by_gcore) ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                                    : TEST_SKIPPED;
}
