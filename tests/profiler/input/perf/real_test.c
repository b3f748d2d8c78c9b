/* Recordings by the installed perf, against what perf itself reads in them. */
#include "profiler/support/command.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECORD "perf record -q --no-bpf-event --no-buildid-cache --user-callchains -F 2500 "
#define BUSY "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"
#define WORK " -- sh -c '" BUSY "'"

static void run(const char *script)
{
    struct outcome outcome = shell(script);
    if (outcome.status != 0)
        fail_msg("%s: %s%s", script, outcome.out, outcome.err);
}

/* Compares each event's samples and period in the file "in". */
static void expect_totals_of_perf(const char *report, size_t event_count)
{
    json_t *ours = json_incref(shell(report).json);
    assert_non_null(ours);
    assert_false(flag(ours, "partial"));
    json_t *events = json_object_get(ours, "events"), *event;
    assert_int_equal(json_array_size(events), event_count);
    const char *theirs = shell("perf script -i in -G -F event,period |"
                               "awk '{n[$2]++; sum[$2] += $1} "
                               "END {for (e in n) printf \"%s %d/%.0f\\n\", e, n[e], sum[e]}'")
                             .out;
    size_t i;
    json_array_foreach(events, i, event)
    {
        char line[200];
        snprintf(line, sizeof line, "%s: %" PRId64 "/%" PRId64 "\n", string(event, "name"),
                 (int64_t)number(event, "samples"), (int64_t)number(event, "period"));
        assert_contains(theirs, line);
    }
    json_decref(ours);
}

#define REPORT "clearfiber report --format json in"

TEST(two_events_stay_apart)
{
    run(RECORD "-e cpu-clock:u,page-faults:u -g -o in" WORK);
    expect_totals_of_perf(REPORT, 2);
    expect_totals_of_perf("gzip -1 <in | clearfiber report --format json -", 2);
    struct outcome outcome = shell(REPORT);
    assert_string_equal(string(outcome.json, "event"), "cpu-clock:u");
    assert_contains(outcome.err, "page-faults:u");
}

TEST(compressed_stack_copies)
{
    run(RECORD "-e cpu-clock:u --call-graph dwarf -z -o in" WORK);
    expect_totals_of_perf(REPORT, 1);
}

TEST(a_pipe_without_call_graphs)
{
    run(RECORD "-e task-clock:u -o -" WORK " >in");
    expect_totals_of_perf("cat in | clearfiber report --format json -", 1);
}

TEST(a_group_that_its_leader_samples)
{
    run(RECORD "-e '{cpu-clock,task-clock}:uS' -g -o in" WORK);
    expect_totals_of_perf(REPORT, 2);
}

/* perf attaches to a shell, which then works, forks a child that works, and another that execs. */
TEST(each_sample_meets_the_mappings_of_its_time)
{
    run("mkfifo go control ack\n"
        "sh -c 'read x <go; " BUSY "; (" BUSY
        "); (exec awk \"BEGIN {while (i < 2e6) i++}\"); :' &\n"
        "shell=$!\n" RECORD "-e cpu-clock:u -o in -D -1 --control fifo:control,ack -p $shell &\n"
        "echo enable >control; read x <ack; echo >go; wait");
    run("perf script -i in -F ip,dso | sed 's/.*(\\(.*\\))/\\1/' | sort | uniq -c >objects;"
        "test $(wc -l <objects) -ge 3");
    json_t *ours = json_incref(shell(REPORT).json), *function;
    char *theirs = strdup(shell("cat objects").out), *rest = theirs;
    for (char *line, *object; (line = strsep(&rest, "\n")) && *line;) {
        json_int_t samples = strtol(line, &object, 10);
        size_t i;
        json_array_foreach(json_object_get(ours, "functions"), i, function)
        {
            const char *name = json_string_value(json_object_get(function, "object"));
            if (strcmp(name ? name : "[unknown]", object + 1) == 0)
                samples -= number(function, "self_samples");
        }
        if (samples != 0)
            fail_msg("%d samples apart in%s", (int)samples, object);
    }
    free(theirs);
    json_decref(ours);
}

/* The command stops perf and then runs for a fixed CPU time, so one page of buffer must overflow.
 */
TEST(lost_samples_are_reported)
{
    run(RECORD "-e cpu-clock:u -g -m 1 -o in -- sh -c 'kill -STOP $PPID; $FIXTURES/shapes; "
               "kill -CONT $PPID; " BUSY "'");
    long in_ring = strtol(shell("perf script -i in --show-lost-events -F event |"
                                "awk '/PERF_RECORD_LOST / {n += $NF} END {print n}'")
                              .out,
                          NULL, 10);
    struct outcome outcome = shell(REPORT);
    assert_true(number(outcome.json, "lost") > 0);
    assert_true(number(outcome.json, "lost") >= in_ring);
    assert_contains(outcome.err, "lost");
    expect_totals_of_perf(REPORT, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_events_stay_apart),
        cmocka_unit_test(compressed_stack_copies),
        cmocka_unit_test(a_pipe_without_call_graphs),
        cmocka_unit_test(a_group_that_its_leader_samples),
        cmocka_unit_test(each_sample_meets_the_mappings_of_its_time),
        cmocka_unit_test(lost_samples_are_reported),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
