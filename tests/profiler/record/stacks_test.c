/* The stacks of our own recorder, against known call trees and against stock perf. */
#include "recordings.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define FAST RECORD "--frequency 4000 "
#define MAIN "^_start;[^;]+;[^;]+;main;"

TEST(stacks_through_libc_and_the_vdso_are_exact)
{
    succeed("PATH=/absent $(command -v clearfiber) record -o out --frequency 4000 -- " SUBJECT
            "known");
    const char *folded = succeed(COUNTED "out").out;
    expect_stacks(folded, ";compare", MAIN "known;sort_texts;[^;]*sort[^;]*;.*compare");
    expect_stacks(folded, "printf", MAIN "known;sort_texts;");
    expect_stacks(folded, ";ask_the_time;.*clock_gettime;", MAIN "known;ask_the_time;");
    /* Within the exec, the registers are still those of the program that it replaces. */
    assert_true(weight_of(folded, "truncated.;[^[]") * 200 <= weight_of(folded, "."));
    assert_int_equal(shell("clearfiber report --by object out | grep -q vdso").status, 0);
}

TEST(the_file_is_small_and_has_no_stack_memory)
{
    succeed(FAST "--event cpu-clock:u -- " SUBJECT "known; record='perf record -q -N -F 4000 "
                 "--no-bpf-event -e cpu-clock:u --user-callchains'; $record -g -o fp " SUBJECT
                 "known; $record -F 200 --call-graph dwarf -o dwarf " SUBJECT "known");
    assert_int_equal(shell("grep -q 'hunter2!' dwarf").status, 0);
    assert_int_equal(shell("grep -q 'hunter2!' out").status, 1);
    succeed("each() { echo $(($(stat -c %s $1) / $(perf script -i $1 -G -F tid | wc -l))); }; "
            "test $(each out) -le $((3 * $(each fp)))");
}

TEST(stock_perf_reads_the_file_and_check_says_whose_stacks_they_are)
{
    succeed(FAST "-- " SUBJECT "known");
    assert_contains(
        succeed("perf script -i out --no-inline -F ip,sym | awk '{ printf \"%s;\", $2 }'").out,
        "sort_texts;known;main;");
    assert_string_equal(succeed("perf report -i out --stdio 2>&1 >/dev/null").out, "");
    assert_contains(succeed("perf buildid-list -i out").out, "/record_subject\n");
    struct outcome outcome = succeed("clearfiber check out");
    assert_contains(outcome.out, "clearfiber record: sound");
    assert_contains(outcome.out, "judges its unwinding");
    assert_string_equal(string(mode_of(check(0, "out"), "dwarf"), "unwinder"), "clearfiber");
}

TEST(each_chain_is_what_perfs_own_unwinder_finds)
{
    succeed(SOURCE_DIRECTORY "/twins.py /usr/bin/python3 -c 'import argparse, decimal, json'");
}

TEST(a_stack_beyond_the_copy_goes_on_by_frame_pointers)
{
    succeed(FAST "--stack-size 4096 -- " SUBJECT "deep 100");
    expect_stacks(succeed(COUNTED "out").out, ";burn$",
                  "^fiber:deep;clf_fiber_root;.*;deep_fiber;(even_level;odd_level;){50}even_level;"
                  "burn$");
    succeed(FAST "-- $FIXTURES/shapes untouched");
    expect_stacks(succeed(COUNTED "out").out, ";compute$", ";main;untouched_frame;compute$");
    assert_int_equal(weight_of(succeed(COUNTED "out").out, "truncated.*;compute$"), 0);
}

TEST(where_that_is_not_sure_it_is_marked_as_cut)
{
    succeed(FAST "--stack-size 4096 -- " SUBJECT "deep 400");
    struct outcome outcome = succeed(COUNTED "out");
    expect_stacks(outcome.out, ";burn$",
                  "^.truncated.;(odd_level;)?(even_level;odd_level;)+even_level;burn$");
    assert_contains(outcome.err, "record with --stack-size 65528");

    succeed(FAST "--stack-size 4096 -- $FIXTURES/shapes_without_fp big");
    expect_stacks(succeed(COUNTED "out").out, ";compute$", "^.truncated.;big_frame;compute$");
    expect_stacks(succeed(COUNTED "--root big_frame out").out, ";compute$", "^big_frame;compute$");
}

TEST(a_throw_has_all_its_callers_or_is_marked_as_cut)
{
    for (int keeps_fp = 0; keeps_fp < 2; keeps_fp++) {
        setenv("NO", keeps_fp ? "no-" : "", 1);
        succeed("c++ -O1 -f${NO}omit-frame-pointer " SOURCE_DIRECTORY "/throwing.cpp && " RECORD
                "--event cpu-clock:u --frequency 8000 -- ./a.out");
        struct outcome outcome = succeed(COUNTED "out");
        expect_stacks(outcome.out, ";[^;]*inner",
                      MAIN "[^;]*outer[^;]*;[^;]*middle[^;]*;[^;]*inner");
        expect_stacks(outcome.out, "^.truncated.;.*_Unwind_(Resume|Raise)",
                      "^.truncated.;_Unwind_");
        assert_true(weight_of(outcome.out, "truncated") * 3 < weight_of(outcome.out, "."));
        assert_contains(outcome.err, "the last steps of a throw");
        assert_contains(succeed("clearfiber check out").out, "last steps of a throw");
    }
}

TEST(a_signal_handler_leads_to_what_it_interrupted)
{
    succeed(FAST "-- $FIXTURES/shapes signal");
    expect_stacks(succeed(COUNTED "out").out, ";compute$", MAIN ".*raise;.*;on_signal;compute$");

    succeed(FAST "-- $FIXTURES/shapes_without_fp alternate");
    assert_contains(succeed(COUNTED "out").err, "sigaltstack, where frame pointers could not");
}

TEST(a_library_that_takes_anothers_address_has_its_own_names)
{
    succeed("for name in first second; do echo \"void $name(void (*burn)(int)) { burn(30); } "
            "void work(void (*burn)(int)) { $name(burn); }\" | "
            "cc -shared -fPIC -Wl,--build-id -xc - -o $name.so; done; " FAST "-- " SUBJECT
            "plugins ./first.so ./second.so ./second.so");
    const char *folded = succeed(COUNTED "out").out;
    expect_stacks(folded, ";burn$", MAIN "plugins;work[^;]*;(first|second);burn$");
    assert_in_range(weight_of(folded, ";first;") * 100 / weight_of(folded, ";burn"), 20, 47);
}

/* The children move between CPUs, so their forks, execs and samples come in different rings.
 * With small copies, those hold the whole run even if the recorder gets no CPU. */
TEST(short_lived_children_are_followed_through_exec)
{
    struct outcome outcome =
        succeed(FAST "--stack-size 2048 -- sh -c 'for i in $(seq 40); do env " SUBJECT
                     "brief & done; wait'");
    assert_null(strstr(outcome.err, "lost"));
    expect_stacks(succeed(COUNTED "out").out, "(^|;)burn$", MAIN "burn$");
    assert_string_equal(
        succeed(COUNTED "--threads --focus '^burn$' out | cut -d';' -f1 | sort -u | wc -l").out,
        "40\n");
}

TEST(generated_code_keeps_its_names_without_its_map_file)
{
#ifdef __x86_64__
    succeed(FAST "-- sh -c 'echo $$ >pid; exec $FIXTURES/generating frames map' && "
                 "rm /tmp/perf-$(cat pid).map");
    assert_true(weight_of(succeed(COUNTED "out").out, MAIN "generated$") > 100);
#endif
    succeed(FAST "-- sh -c 'echo $$ >pid; exec " SUBJECT "deep 2' && rm /tmp/perf-$(cat pid).map");
    assert_contains(succeed("clearfiber report --by label out").out, "deep");
}

TEST(each_event_is_recorded)
{
    succeed(RECORD "--event cpu-clock:u --event faults,task-clock -- $FIXTURES/shapes");
    static const char *const names[] = {"cpu-clock:u", "faults", "task-clock"};
    for (size_t i = 0; i < CLF_COUNT_OF(names); i++) {
        char *script = clf_format(COUNTED "--event %s out", names[i]);
        assert_true(weight_of(succeed(script).out, ".") > 0);
        free(script);
    }
    struct outcome outcome =
        succeed(RECORD "--event cpu-clock/period=500000/u --event faults:u -- $FIXTURES/shapes");
    assert_contains(outcome.err, "perf record");
    assert_true(weight_of(succeed(COUNTED "--event faults out").out, ".") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_through_libc_and_the_vdso_are_exact),
        cmocka_unit_test(the_file_is_small_and_has_no_stack_memory),
        cmocka_unit_test(stock_perf_reads_the_file_and_check_says_whose_stacks_they_are),
        cmocka_unit_test(each_chain_is_what_perfs_own_unwinder_finds),
        cmocka_unit_test(a_stack_beyond_the_copy_goes_on_by_frame_pointers),
        cmocka_unit_test(where_that_is_not_sure_it_is_marked_as_cut),
        cmocka_unit_test(a_throw_has_all_its_callers_or_is_marked_as_cut),
        cmocka_unit_test(a_signal_handler_leads_to_what_it_interrupted),
        cmocka_unit_test(a_library_that_takes_anothers_address_has_its_own_names),
        cmocka_unit_test(short_lived_children_are_followed_through_exec),
        cmocka_unit_test(generated_code_keeps_its_names_without_its_map_file),
        cmocka_unit_test(each_event_is_recorded),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
