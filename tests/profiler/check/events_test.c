/* Which events' samples `check` judges when the recording names none, as in pipe mode before perf
 * 4.14. The recordings are generated, and the installed perf reads them. */
#include "profiler/input/perf/generate.h"

enum {
    LEADING_SAMPLES = 3
};

/* Makes event 0, which has frame-pointer call chains, and returns a second one just like it. */
static struct perf_event_attr *begin_with(uint32_t leading_type, uint32_t other_type)
{
    begin();
    draft.attrs[0].type = leading_type;
    draft.attrs[0].config = 1;
    add_mmap(1, 7, 0x1000, 0x1000, "/app");
    for (uint64_t i = 0; i < LEADING_SAMPLES; i++)
        add_sample(2 + i, 7, 0x1010);
    return add_event(other_type, 2);
}

static struct outcome check_draft(void)
{
    save(as_pipe());
    return shell("clearfiber check --json in");
}

static struct outcome beside_no_call_graph(uint32_t leading_type, uint32_t other_type)
{
    begin_with(leading_type, other_type)->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
    add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(2, 0x1010, PAIR(7, 7), 9, 10));
    return check_draft();
}

static struct outcome beside_dwarf(uint32_t leading_type, uint32_t other_type)
{
    struct perf_event_attr *dwarf = begin_with(leading_type, other_type);
    dwarf->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    dwarf->sample_regs_user = 1;
    dwarf->sample_stack_user = 4096;
    /* A call chain of one frame, no registers, and an empty copy of the stack. */
    add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
               WORDS(2, 0x1010, PAIR(7, 7), 9, 10, 2, PERF_CONTEXT_USER, 0x1010, 0, 0));
    return check_draft();
}

static void expect_leading_samples(struct outcome outcome)
{
    assert_int_equal(number(mode_of(outcome, "fp"), "samples"), LEADING_SAMPLES);
}

TEST(an_event_without_call_graphs_is_left_out)
{
    expect_leading_samples(beside_no_call_graph(PERF_TYPE_RAW, PERF_TYPE_SOFTWARE));
    expect_leading_samples(beside_no_call_graph(PERF_TYPE_TRACEPOINT, PERF_TYPE_TRACEPOINT));
}

TEST(an_event_in_another_mode_is_left_out)
{
    expect_leading_samples(beside_dwarf(PERF_TYPE_SOFTWARE, PERF_TYPE_SOFTWARE));
    expect_leading_samples(beside_dwarf(PERF_TYPE_RAW, PERF_TYPE_RAW));
    expect_leading_samples(beside_dwarf(PERF_TYPE_TRACEPOINT, PERF_TYPE_SOFTWARE));
    expect_leading_samples(beside_dwarf(PERF_TYPE_RAW, PERF_TYPE_TRACEPOINT));
}

TEST(two_modes_that_cannot_be_told_apart_are_refused)
{
    expect_unjudged(beside_dwarf(PERF_TYPE_TRACEPOINT, PERF_TYPE_TRACEPOINT), "bad_input",
                    "cannot be told apart");
}

TEST(an_event_whose_stacks_perf_omits_is_refused)
{
    enum {
        UNKNOWN_PMU = 4242
    };
    expect_unjudged(beside_no_call_graph(UNKNOWN_PMU, PERF_TYPE_SOFTWARE), "bad_input",
                    "perf prints no stacks");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_without_call_graphs_is_left_out),
        cmocka_unit_test(an_event_in_another_mode_is_left_out),
        cmocka_unit_test(two_modes_that_cannot_be_told_apart_are_refused),
        cmocka_unit_test(an_event_whose_stacks_perf_omits_is_refused),
    };
    return perf_works() ? cmocka_run_group_tests(tests, enter_scratch, leave_scratch)
                        : TEST_SKIPPED;
}
