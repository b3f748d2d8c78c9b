/* Reports of real recordings. How samples fall is up to the machine, so each is compared with a
 * count of what perf itself reads from the same file. */
#include "read_back.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define RECORD "perf record -q --no-bpf-event -N -e cpu-clock:u --user-callchains "

static struct totals *read_output(reader *read, const char *script)
{
    struct totals *totals = clf_alloc(1, sizeof *totals);
    char *text = clf_format("%s", output_of(script));
    read(text, totals);
    free(text);
    return totals;
}

static uint64_t number_from(const char *script)
{
    return strtoull(output_of(script), NULL, 10);
}

TEST(the_reference_case)
{
    output_of(RECORD "-F 4000 --call-graph dwarf,2048 $FIXTURES/chains && "
                     "perf script --no-inline --no-demangle -F period,ip,sym | awk '"
                     "NF == 1 { weight = $1; stack = \"\" } "
                     "NF > 1 { stack = $2 (stack ? \";\" : \"\") stack } "
                     "NF == 0 && stack { print stack, weight; stack = \"\" }' >perf.folded");
    struct totals *perfs = read_output(read_folded, "cat perf.folded");
    struct totals *ours = read_output(read_json, "clearfiber report --no-inline --format json");
    static const char *const functions[] = {"a", "b"};
    for (size_t i = 0; i < CLF_COUNT_OF(functions); i++) {
        const struct function_totals *function = totals_of(ours, functions[i]);
        assert_true(function->self > 0 && function->self < function->total);
        assert_int_equal(function->self, totals_of(perfs, functions[i])->self);
        assert_int_equal(function->total, totals_of(perfs, functions[i])->total);
    }
    assert_true(totals_of(ours, "main")->total >= totals_of(ours, "b")->total);
    assert_true(totals_of(ours, "main")->total <= ours->grand);
    assert_int_equal(ours->grand, number_from("perf report --stdio -g none --no-inline | "
                                              "sed -n 's/^# Event count.*: //p'"));
    free(perfs);
    free(ours);

    output_of("clearfiber report --no-inline --format folded >ours.folded && "
              "for chain in b 'b;a' 'b;a;b' 'b;a;b;a'; do "
              "grep -q \";main;$chain \" ours.folded || exit; done");
    /* Text rounds a time, so this compares samples. Each line of perf.folded is one. */
    assert_int_equal(number_from("clearfiber report --no-inline --calls a | tr -d , | "
                                 "awk '/ calls$/ { seen = 1 } seen && $5 == \"b\" { print $4 }'"),
                     number_from("grep -c ';a;b ' perf.folded"));
    output_of("clearfiber report | grep -E 'cpu-clock:u: [0-9,]+ samples, [0-9.]+ m?s$'");
    assert_contains(output_of("clearfiber report --by line"), "chains.c:");
}

/* In the samples that have `function`. */
static void expect_all_cut(const char *function, const char *cure)
{
    char *script = clf_format("clearfiber report --format folded --focus '^%s$' >cut.folded && "
                              "! grep -v '^\\[truncated\\];' cut.folded",
                              function);
    struct outcome outcome = shell(script);
    free(script);
    assert_string_equal(outcome.out, "");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "100.00% of the weight");
    assert_contains(outcome.err, "lower bounds");
    assert_contains(outcome.err, cure);
}

TEST(deep_recursion_is_truncated)
{
    output_of(RECORD "-F 500 --call-graph dwarf,1024 $FIXTURES/chains 500");
    expect_all_cut("spin", "--call-graph dwarf,2048");
    if (number_from("cat /proc/sys/kernel/perf_event_max_stack") > 250)
        skip();
    output_of(RECORD "-F 500 -g $FIXTURES/chains 300");
    expect_all_cut("spin", "kernel.perf_event_max_stack");
}

TEST(a_big_local_needs_the_size_that_is_suggested)
{
    output_of(RECORD "-F 500 --call-graph dwarf,8192 $FIXTURES/shapes big");
    expect_all_cut("compute", "too small; record with --call-graph dwarf,32768");
    assert_int_equal(shell("clearfiber check perf.data").status, 1);
    output_of(RECORD "-F 500 --call-graph dwarf,32768 $FIXTURES/shapes big");
    const char *folded = output_of("clearfiber report --format folded --focus '^spin$'");
    assert_contains(folded, ";main;big_frame;compute_under_big_local;compute;spin ");
    assert_null(strstr(folded, "[truncated]"));
    output_of("clearfiber check perf.data");
}

/* The return address there is the function's first byte. Only libc's debug info names it. */
TEST(a_signals_trampoline_has_its_own_name)
{
    output_of(RECORD "-F 2500 -g $FIXTURES/shapes signal");
    uint64_t perfs = number_from("perf script -F ip,sym | grep -cw __restore_rt || :");
    if (perfs == 0)
        skip();
    assert_int_equal(number_from("clearfiber report --format folded --weight samples | "
                                 "awk '/__restore_rt/ { sum += $NF } END { print sum }'"),
                     perfs);
}

TEST(an_odd_thread_loses_no_sample)
{
    output_of(RECORD "-F 500 -g $FIXTURES/shapes odd");
    uint64_t samples = number_from("perf script -G -F period | wc -l");
    struct totals *totals =
        read_output(read_folded, "clearfiber report --threads --weight samples --format folded");
    assert_int_equal(totals->grand, samples);
    free(totals);
    assert_contains(output_of("clearfiber report --by thread"), "a b\\x0a\\x091 (c)\\x0a\\x0a [");
}

int main(void)
{
    if (!perf_works())
        return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_case),
        cmocka_unit_test(deep_recursion_is_truncated),
        cmocka_unit_test(a_big_local_needs_the_size_that_is_suggested),
        cmocka_unit_test(a_signals_trampoline_has_its_own_name),
        cmocka_unit_test(an_odd_thread_loses_no_sample),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
