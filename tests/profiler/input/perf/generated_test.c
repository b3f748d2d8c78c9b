/* One generated recording for each trap in the format. */
#include "generate.h"

#include "base/memory.h"

#define KERNEL UINT64_C(0xffffffff81000000)
#define USER_DEFERRED ((uint64_t)-640)

enum {
    EXEC = PERF_RECORD_MISC_COMM_EXEC,
    SYNTHESIZED = PERF_RECORD_MISC_FORK_EXEC
};

static void begin_with_program(void)
{
    begin();
    add_comm(0, 7, "app", 0);
    add_mmap(0, 7, 0x1000, 0x3000, "/app");
}

static const struct clf_frame *leaf_of(size_t number)
{
    const struct clf_stack *stack = &profile.stacks[number];
    return clf_profile_frame(&profile,
                             *(stack->kernel_depth ? stack->kernel_frames : stack->frames));
}

TEST(later_mappings_split_and_replace_earlier_ones)
{
    begin_with_program();
    add_sample(1, 7, 0x2010);
    add_mmap(2, 7, 0x2000, 0x1000, "/plugin");
    add_sample(3, 7, 0x2010);
    add_sample(4, 7, 0x3010);
    add_mmap(5, 7, 0x2000, 0x1000, "//anon");
    add_sample(6, 7, 0x2010);
    expect_stacks("cpu-clock app: /app+1010 x1/10\n"
                  "cpu-clock app: /plugin+10 x1/10\n"
                  "cpu-clock app: /app+2010 x1/10\n"
                  "cpu-clock app: /tmp/perf-7.map+2010 x1/10\n");
}

TEST(data_replaces_code_and_costs_nothing_elsewhere)
{
    const uint16_t data = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA;
    begin_with_program();
    for (uint64_t page = 400000; page >= 2; page -= 2)
        add_timed(1, 7, PERF_RECORD_MMAP, data, "//anon", WORDS(PAIR(7, 7), page << 12, 0x1000, 0));
    add_sample(2, 7, 0x2010);
    add_sample(3, 7, 0x3010);
    expect_stacks("cpu-clock app: //anon+10 x1/10\ncpu-clock app: /app+2010 x1/10\n");
}

TEST(records_are_sorted_stably_and_released_a_round_late)
{
    begin_with_program();
    add_sample(30, 7, 0x1001);
    add_sample(10, 7, 0x1002);
    add_round();
    add_sample(20, 7, 0x1003);
    add_mmap(20, 7, 0x1000, 0x1000, "/new");
    add_sample(20, 7, 0x1004);
    add_round();
    expect_stacks("cpu-clock app: /app+2 x1/10\ncpu-clock app: /app+3 x1/10\n"
                  "cpu-clock app: /new+4 x1/10\ncpu-clock app: /new+1 x1/10\n");
}

TEST(fork_copies_exec_resets_and_a_rename_keeps_mappings)
{
    begin_with_program();
    add_fork(1, 8, 7, 0);
    add_mmap(2, 7, 0x1000, 0x1000, "/parent");
    add_sample(3, 8, 0x1001);
    add_comm(4, 8, "renamed", 0);
    add_sample(5, 8, 0x1002);
    add_comm(6, 8, "tool", EXEC);
    add_chain(0, 7, 8, WORDS(PERF_CONTEXT_KERNEL, KERNEL, PERF_CONTEXT_USER, 0x1003));
    add_mmap(8, 8, 0x1000, 0x1000, "/tool");
    add_exit(9, 8);
    add_sample(10, 8, 0x1004);
    add_fork(11, 8, 7, 0);
    add_sample(12, 8, 0x1005);
    expect_stacks("cpu-clock app: /app+1 x1/10\n"
                  "cpu-clock renamed: /app+2 x1/10\n"
                  "cpu-clock tool: [kernel.kallsyms]+ffffffff81000000 ?+1003 x1/10\n"
                  "cpu-clock tool: /tool+4 x1/10\n"
                  "cpu-clock app: /parent+5 x1/10\n");
    assert_int_equal(profile.stacks[2].phase, CLF_PHASE_EXEC);
    assert_int_equal(profile.execs, 1);
}

TEST(forks_made_up_on_attach_keep_mappings)
{
    begin_with_program();
    add_mmap(0, 1, 0x1000, 0x1000, "/init");
    add_fork(0, 7, 1, 0);
    add_fork(1, 7, 1, SYNTHESIZED);
    add_sample(2, 7, 0x1001);
    expect_stacks("cpu-clock app: /app+1 x1/10\n");
}

TEST(a_process_outlives_its_first_thread)
{
    begin_with_program();
    add_timed(1, 7, PERF_RECORD_FORK, 0, NULL, WORDS(PAIR(7, 7), PAIR(8, 7), 1));
    add_exit(2, 7);
    for (int pid = 100; pid < 2200; pid++) {
        add_fork(3, pid, 1, 0);
        add_exit(3, pid);
    }
    add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(1, 0x1001, PAIR(7, 8), 4, 10, 0));
    expect_stacks("cpu-clock app: /app+1 x1/10\n");
}

TEST(compressed_records_straddle_their_pieces)
{
    static const uint32_t types[] = {RECORD_COMPRESSED, RECORD_COMPRESSED2};
    for (size_t i = 0; i < 2 * CLF_COUNT_OF(types); i++) {
        begin_with_program();
        for (uint64_t time = 1; time <= (i < 2 ? 5 : 20000); time++)
            add_sample(time, 7, 0x1001);
        compress_data(types[i % 2], 61);
        expect_stacks(i < 2 ? "cpu-clock app: /app+1 x5/50\n"
                            : "cpu-clock app: /app+1 x20000/200000\n");
    }
}

TEST(attrs_have_the_size_that_they_declare)
{
    for (size_t size = PERF_ATTR_SIZE_VER0; size <= 256; size += 96) {
        begin_with_program();
        draft.attr_size = size;
        add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
        add_chain(1, 1, 7, WORDS(PERF_CONTEXT_USER, 0x1001));
        expect_stacks("page-faults app: /app+1 x1/10\n");
    }
}

TEST(payloads_and_unknown_records_are_skipped)
{
    begin_with_program();
    add_record(RECORD_TRACING_DATA, 0, WORDS(16));
    put(&draft.data, NULL, 16);
    add_record(RECORD_AUXTRACE, 0, WORDS(600000, 0, 0, 0, 0));
    put(&draft.data, NULL, 600000);
    add_record(200, 0, WORDS(1, 2));
    add_record(40, 0, NULL, 0);
    add_chain(3, 1, 7, WORDS(PERF_CONTEXT_USER, 0x1002));
    add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    add_sample(1, 7, 0x1001);
    expect_stacks("cpu-clock app: /app+1 x1/10\n");
    assert_contains(warnings(), "2 unknown records, the first of type 200");
    assert_contains(warnings(), "1 sample whose id belongs to no event");
    assert_contains(warnings(), "hardware trace");
    assert_int_equal(profile.event_count, 1);
}

TEST(each_event_has_its_own_layout)
{
    begin_with_program();
    struct perf_event_attr *bare = add_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    bare->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    bare->sample_period = 5000;
    bare->precise_ip = 2;
    struct perf_event_attr *full = add_event(PERF_TYPE_HW_CACHE, 0x10002);
    full->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW |
                         PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    full->branch_sample_type = 1 << 17 | 1 << 19; /* an index, and counters */
    full->sample_regs_user = 0x1c0;
    full->sample_stack_user = 16;
    add_text_feature(FEATURE_ARCH, "x86_64");
    add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(2, 0x1002, PAIR(7, 7)));
    add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
               WORDS(3, 0x1003, PAIR(7, 7), 1, 0xadd, 0, 33, /* chain */ 0, /* raw */ PAIR(12, 99),
                     99,
                     /* branches */ 1, 99, 99, 99, 99, 99, /* registers */ 2, 0, 0x7000, 0x1003,
                     /* stack */ 16, 0, 0, 8));
    expect_stacks("cycles:ppH app: /app+2 x1/5000\nLLC-load-misses app: /app+3 x1/33\n");
    assert_string_equal(profile.events[0].unit, "nanoseconds");
    assert_string_equal(profile.events[1].unit, "cycles");
    assert_string_equal(profile.architecture, "x86_64");
    assert_int_equal(profile.mode, CLF_MODE_DWARF);
    assert_int_equal(profile.copy_size, 16);
}

TEST(events_are_never_summed_and_an_empty_one_is_not_shown)
{
    begin_with_program();
    add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    add_record(RECORD_EVENT_UPDATE, 0, WORDS(2, 1, 'a' | 't' << 8 | 'o' << 16 | 'm' << 24));
    add_chain(2, 1, 7, WORDS(PERF_CONTEXT_USER, 0x1001));
    add_chain(1, 2, 7, WORDS(PERF_CONTEXT_USER, 0x1001));
    expect_stacks("cpu-clock app: /app+1 x1/10\ncpu-clock#3 app: /app+1 x1/10\n");
    assert_string_equal(profile.events[0].name, "atom");
    assert_string_equal(string(shell("clearfiber report --format json in").json, "event"),
                        "cpu-clock");
}

TEST(a_group_read_counts_what_each_member_moved)
{
    begin_with_program();
    add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    draft.attrs[0].sample_type |= PERF_SAMPLE_READ;
    draft.attrs[0].read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
    for (uint64_t i = 1; i <= 2; i++)
        add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                   WORDS(1, 0x1000 + i, PAIR(7, 7), i, 10, 2, 99, 100 * i * i, 1, 7, 2, 0));
    expect_stacks("cpu-clock app: /app+1 x1/100\npage-faults app: /app+1 x1/7\n"
                  "cpu-clock app: /app+2 x1/300\n");
}

TEST(kernel_frames_know_their_module)
{
    begin();
    add_text_feature(FEATURE_RELEASE, "6.1.0");
    add_build_id(PERF_RECORD_MISC_KERNEL, "/boot/vmlinux", "\x12\x34\x56\x78");
    add_mmap(0, -1, KERNEL, 0x1000, "[kernel.kallsyms]_text");
    add_mmap(0, -1, KERNEL + 0x2000, 0x1000, "[ext4]");
    add_timed(1, 0, PERF_RECORD_KSYMBOL, 0, "bpf_prog_1", WORDS(KERNEL + 0x4000, PAIR(0x100, 1)));
    add_chain(0, 2, 0, WORDS(PERF_CONTEXT_KERNEL, KERNEL + 1, KERNEL + 0x3000, KERNEL + 0x4001));
    expect_stacks("cpu-clock swapper: [kernel.kallsyms]+ffffffff81000001 [ext4]+ffffffff81002fff "
                  "bpf_prog_1 x1/10\n");
    assert_int_equal(profile.stacks[0].verdict, CLF_STACK_WHOLE);
    assert_string_equal(leaf_of(0)->build_id, "12345678");
    assert_string_equal(profile.kernel_release, "6.1.0");
    assert_string_equal(profile.kernel_anchor, "_text");
    assert_int_equal(profile.kernel_anchor_address, KERNEL);
}

TEST(a_deferred_callchain_joins_its_samples_by_cookie)
{
    begin_with_program();
    add_chain(0, 1, 7, WORDS(PERF_CONTEXT_KERNEL, KERNEL + 1, USER_DEFERRED, 41));
    add_chain(0, 2, 7, WORDS(PERF_CONTEXT_KERNEL, KERNEL + 2, USER_DEFERRED, 42));
    add_chain(0, 3, 7, WORDS(PERF_CONTEXT_KERNEL, KERNEL + 2, USER_DEFERRED, 42));
    add_timed(4, 7, RECORD_DEFERRED, 0, NULL, WORDS(42, 2, 0x1001, 0x1010));
    add_chain(0, 5, 7, WORDS(PERF_CONTEXT_KERNEL, KERNEL + 3, USER_DEFERRED, 43));
    expect_stacks("cpu-clock app: [kernel.kallsyms]+ffffffff81000001 x1/10\n"
                  "cpu-clock app: [kernel.kallsyms]+ffffffff81000002 /app+1 /app+f x2/20\n"
                  "cpu-clock app: [kernel.kallsyms]+ffffffff81000003 x1/10\n");
    assert_int_equal(profile.stacks[2].verdict, CLF_CUT_NO_USER_STACK);
}

TEST(a_mapping_s_own_build_id_wins_over_the_header_s)
{
    begin_with_program();
    add_build_id(PERF_RECORD_MISC_USER | 1 << 15, "/app", "\xab\xcd\xef");
    add_sample(1, 7, 0x1001);
    add_timed(2, 7, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | 1 << 14, "/app",
              WORDS(PAIR(7, 7), 0x1000, 0x1000, 0, PAIR(2, 0x3412), 0, 0, 5));
    add_sample(3, 7, 0x1002);
    expect_stacks("cpu-clock app: /app+1 x1/10\ncpu-clock app: /app+2 x1/10\n");
    assert_string_equal(leaf_of(0)->build_id, "abcdef");
    assert_string_equal(leaf_of(1)->build_id, "1234");
}

TEST(losses_are_counted_once)
{
    begin_with_program();
    add_sample(1, 7, 0x1001);
    add_timed(2, 7, PERF_RECORD_LOST, 0, NULL, WORDS(1, 30));
    add_timed(3, 7, PERF_RECORD_LOST_SAMPLES, 0, NULL, WORDS(4));
    add_timed(4, 7, PERF_RECORD_THROTTLE, 0, NULL, WORDS(4, 1, 1));
    add_timed(5, 7, PERF_RECORD_UNTHROTTLE, 0, NULL, WORDS(5, 1, 1));
    add_timed(0, 7, PERF_RECORD_LOST_SAMPLES, 0, NULL, WORDS(31));
    expect_stacks("cpu-clock app: /app+1 x1/10\n");
    struct outcome outcome = shell("clearfiber report --format json in");
    assert_int_equal(number(outcome.json, "lost"), 35);
    assert_int_equal(number(outcome.json, "throttled"), 1);
}

TEST(a_range_of_time_counts_from_the_first_sample)
{
    const struct clf_reading range = {.by_time = true, .from = 2, .until = 5};
    begin_with_program();
    for (uint64_t time = 110; time >= 100; time--)
        add_sample(time, 7, 0x1000 + time);
    assert_true(try_to_read(as_file(), range));
    assert_int_equal(profile.events[0].samples, 3);
    assert_int_equal(leaf_of(0)->offset, 102);

    begin();
    draft.attrs[0].sample_type = PERF_SAMPLE_IP;
    add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(0x1001));
    assert_false(try_to_read(as_file(), range));
    assert_contains(error.message, "without times");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_mappings_split_and_replace_earlier_ones),
        cmocka_unit_test(data_replaces_code_and_costs_nothing_elsewhere),
        cmocka_unit_test(records_are_sorted_stably_and_released_a_round_late),
        cmocka_unit_test(fork_copies_exec_resets_and_a_rename_keeps_mappings),
        cmocka_unit_test(forks_made_up_on_attach_keep_mappings),
        cmocka_unit_test(a_process_outlives_its_first_thread),
        cmocka_unit_test(compressed_records_straddle_their_pieces),
        cmocka_unit_test(attrs_have_the_size_that_they_declare),
        cmocka_unit_test(payloads_and_unknown_records_are_skipped),
        cmocka_unit_test(each_event_has_its_own_layout),
        cmocka_unit_test(events_are_never_summed_and_an_empty_one_is_not_shown),
        cmocka_unit_test(a_group_read_counts_what_each_member_moved),
        cmocka_unit_test(kernel_frames_know_their_module),
        cmocka_unit_test(a_deferred_callchain_joins_its_samples_by_cookie),
        cmocka_unit_test(a_mapping_s_own_build_id_wins_over_the_header_s),
        cmocka_unit_test(losses_are_counted_once),
        cmocka_unit_test(a_range_of_time_counts_from_the_first_sample),
    };
    if (enter_scratch(NULL) != 0)
        return 1;
    int failures = run_damage_tests();
    failures += run_event_tests();
    failures += run_header_tests();
    failures += cmocka_run_group_tests(tests, NULL, NULL);
    return leave_scratch(NULL) != 0 || failures > 0;
}
