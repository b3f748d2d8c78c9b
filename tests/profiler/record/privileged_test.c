/* What our own recorder does only with privileges: sleeps, whole CPUs, and other namespaces. */
#include "recordings.h"

#include <stdlib.h>
#include <string.h>

#define OFF_CPU FOLDED "--event off-cpu "

/* The mount is private, and ends with the command. */
#define TRACE                                                                      \
    "unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; exec \"$@\"' - " \
    "perf record -q --no-bpf-event -N -o out -m 16M -e "                           \
    "sched:sched_switch "

/* The subject measures its slow waits from outside them, and asks for 300 ms. */
static void expect_sleeps(const char *recording)
{
    int64_t measured = strtoll(succeed(recording).out, NULL, 10);
    const char *folded = succeed(OFF_CPU "out").out;
    assert_in_range(weight_of(folded, ";slow_wait;"), 200000000, measured);
    assert_true(weight_of(folded, ";quick_wait;") > 0);
    assert_int_equal(weight_of(folded, ";burn$"), 0);
    assert_int_equal(weight_of(succeed(OFF_CPU "--weight samples out").out, ";slow_wait;.*sleep"),
                     2);
}

TEST(a_sleep_weighs_its_length_and_preemption_is_no_sleep)
{
    expect_sleeps(RECORD "--off-cpu -- " SUBJECT "sleeps");
    assert_true(weight_of(succeed(FOLDED "out").out, ";burn$") > 0);
    assert_contains(succeed("clearfiber report --event off-cpu out").out, "[kernel.kallsyms]");
    assert_contains(succeed("perf script -i out -F event").out, "off-cpu");
}

TEST(stock_perfs_switches_give_the_same_weights)
{
    expect_sleeps(RECORD "--off-cpu --call-graph dwarf -- " SUBJECT "sleeps");
    expect_sleeps(TRACE "--call-graph dwarf,1024 --switch-events " SUBJECT "sleeps");
    succeed(TRACE SUBJECT "sleeps");
    assert_contains(shell(OFF_CPU "out").err, "there is no event 'off-cpu'");
}

/* Only a recording of whole CPUs has the tracepoint of the switch that wakes a thread. */
TEST(so_does_the_tracepoint_alone_on_all_cpus)
{
    succeed(TRACE "-a -g -- sh -c 'echo $$ >pid; exec sleep 0.2'");
    assert_true(weight_of(succeed(OFF_CPU "--pid $(cat pid) out").out, "nanosleep") > 100000000);
}

TEST(a_fiber_that_blocks_has_its_label_and_an_idle_worker_is_set_apart)
{
    succeed(RECORD "--off-cpu -- sh -c 'echo $$ >pid; exec " SUBJECT "blocking'; "
                   "rm /tmp/perf-$(cat pid).map");
    const char *folded = succeed(OFF_CPU "out").out;
    expect_stacks(folded, ";slow_wait;", "^fiber:careless;clf_fiber_root;.*;blocking_fiber;");
    assert_int_equal(weight_of(folded, "clf__worker_idle"), 0);
    folded = succeed(FOLDED "--event off-cpu-idle out").out;
    expect_stacks(folded, ".", ";clf__worker_idle");
    assert_true(weight_of(folded, ".") > 100000000);
}

TEST(a_thread_that_sleeps_throughout_is_seen)
{
    succeed("sleep 300 & " UNTIL("grep -q '(sleep) S' /proc/$!/stat") RECORD
            "--off-cpu --duration 1 -p $!; kill $!");
    expect_stacks(succeed(OFF_CPU "out").out, ".", "nanosleep");
}

TEST(so_too_without_the_right_to_read_its_stack)
{
    struct outcome outcome = succeed(AS_USER "sleep 300 & " UNTIL(
        "grep -q '(sleep) S' /proc/$!/stat") "setpriv --bounding-set -sys_ptrace " RECORD
                                             "--off-cpu --duration 1 -p $!; kill $!");
    assert_contains(outcome.err, "has no stack");
    assert_contains(outcome.err, "CAP_SYS_PTRACE");
    expect_stacks(succeed(OFF_CPU "out").out, ".", "^.truncated.;.unknown.$");
}

TEST(an_idle_worker_is_set_apart_in_a_stripped_program)
{
    succeed("strip -R .note.gnu.build-id -o stripped " SUBJECT "&& CLEARFIBER_PERF_MAP=0 " RECORD
            "--off-cpu -- ./stripped blocking");
    const char *folded = succeed(FOLDED "--event off-cpu-idle out").out;
    assert_true(weight_of(folded, ";stripped[+]0x") > 100000000);
    assert_int_equal(weight_of(folded, "clf__worker_idle|nanosleep"), 0);
    assert_true(weight_of(succeed(OFF_CPU "out").out, "nanosleep") > 100000000);
}

TEST(a_process_in_its_own_namespaces_has_names_and_labels)
{
    /* Its program and its map file are in a /tmp of its own. */
    succeed(START(
        "CLEARFIBER_PERF_MAP=1 unshare -mpf sh -c 'exec 3<\"$0\"; mount -t tmpfs none /tmp && "
        "cat <&3 >/tmp/inner && chmod +x /tmp/inner && exec /tmp/inner serve' " SUBJECT) RECORD
            "-p $subject & " UNTIL_RECORDED("GET /users") STOP_BOTH);
    expect_stacks(succeed(COUNTED "out").out, ";burn$",
                  "^fiber:GET /users;.*;labelled_fiber;burn$");
}

TEST(whole_cpus_stand_in_for_descriptors_and_strangers_are_left_out)
{
    succeed("$FIXTURES/shapes serve other & other=$!; trap 'kill $other' EXIT; " START(
        SUBJECT
        "threads") "(ulimit -n 128; exec " RECORD
                   "-p $subject) & " UNTIL("[ -s out ]") "touch go; wait $subject; wait $!");
    assert_int_equal(weight_of(succeed(COUNTED "out").out, ";serve|;compute"), 0);
    assert_string_equal(
        succeed(COUNTED "--threads --focus one_of_many out | cut -d';' -f1 | sort -u | wc -l").out,
        "60\n");
}

TEST(all_cpus_include_a_command)
{
    succeed(RECORD "-a -- sh -c 'echo $$ >pid; exec " SUBJECT "known'");
    expect_stacks(succeed(COUNTED "--pid $(cat pid) out").out, ";compare",
                  ";main;known;sort_texts;");
}

TEST(root_without_the_right_to_lock_memory_records)
{
    succeed("ulimit -l 4096; for mode in '' '--call-graph dwarf'; do "
            "setpriv --bounding-set -ipc_lock " RECORD "$mode -- $FIXTURES/shapes && " FOLDED
            "out | grep -q 'main;recurse' || exit; done");
}

TEST(a_full_disk_is_named_and_the_program_runs_on)
{
    struct outcome outcome = shell(
        "mkdir -p small; unshare -m sh -c 'mount -t tmpfs -o size=256k none small; "
        "clearfiber record -o small/out --frequency 10000 -- sh -c \"until grep -q stopped stderr; "
        "do " SUBJECT "known; done; echo finished\"; status=$?; cp small/out .; exit $status'");
    assert_string_equal(outcome.out, "finished\n");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "cannot write small/out: its disk is full");
    assert_contains(succeed(FOLDED "out").out, ";main;known;");

    for (int by_dwarf = 0; by_dwarf < 2; by_dwarf++) {
        setenv("MODE", by_dwarf ? "dwarf" : "fp", 1);
        outcome =
            shell("unshare -m sh -c 'mount -t tmpfs -o size=256k none small; "
                  "clearfiber record -o small/out --call-graph $MODE --frequency 10000 -- sh -c "
                  "\"until grep -q stopped stderr; do " SUBJECT
                  "known; done; rm small/out; echo finished\"'");
        assert_string_equal(outcome.out, "finished\n");
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, "cannot write small/out: its disk is full");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleep_weighs_its_length_and_preemption_is_no_sleep),
        cmocka_unit_test(stock_perfs_switches_give_the_same_weights),
        cmocka_unit_test(so_does_the_tracepoint_alone_on_all_cpus),
        cmocka_unit_test(a_fiber_that_blocks_has_its_label_and_an_idle_worker_is_set_apart),
        cmocka_unit_test(a_thread_that_sleeps_throughout_is_seen),
        cmocka_unit_test(so_too_without_the_right_to_read_its_stack),
        cmocka_unit_test(an_idle_worker_is_set_apart_in_a_stripped_program),
        cmocka_unit_test(a_process_in_its_own_namespaces_has_names_and_labels),
        cmocka_unit_test(whole_cpus_stand_in_for_descriptors_and_strangers_are_left_out),
        cmocka_unit_test(all_cpus_include_a_command),
        cmocka_unit_test(root_without_the_right_to_lock_memory_records),
        cmocka_unit_test(a_full_disk_is_named_and_the_program_runs_on),
    };
    /* NOLINTNEXTLINE(cert-env33-c): the script is the test's own */
    bool is_root = system("test $(id -u) = 0 && unshare -mpf true") == 0;
    return is_root && perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                                   : TEST_SKIPPED;
}
