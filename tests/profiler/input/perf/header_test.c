/* What a recording says about itself, in each of the places where perf may put it. */
#include "generate.h"

#include "input/perf/header.h"

enum {
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
};

static struct clf_perf_header header;

static bool read_saved_header(void)
{
    clf_perf_header_deinit(&header);
    error = (struct clf_error){0};
    bool succeeded = clf_perf_header_read("in", "the input", &header, &error);
    assert_true(succeeded == !error.code);
    return succeeded;
}

static bool read_header(struct bytes bytes)
{
    save(bytes);
    return read_saved_header();
}

static void expect_event(size_t index, const char *name, enum clf_perf_call_graph call_graph,
                         uint32_t copy_size, uint32_t max_depth)
{
    assert_string_equal(header.events[index].name, name);
    assert_int_equal(header.events[index].call_graph, call_graph);
    assert_int_equal(header.events[index].copy_size, copy_size);
    assert_int_equal(header.events[index].max_depth, max_depth);
    assert_int_equal(header.events[index].is_dummy, strcmp(name, "dummy") == 0);
}

static void expect_build_id(size_t index, const char *object, const char *hex)
{
    assert_string_equal(header.build_ids[index].object, object);
    assert_string_equal(header.build_ids[index].hex, hex);
}

static void a_file_and_a_pipe_say_the_same(void **state)
{
    (void)state;
    begin();
    draft.attrs[0].sample_max_stack = 9;
    struct perf_event_attr *dwarf = add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
    dwarf->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    dwarf->sample_regs_user = 1;
    dwarf->sample_stack_user = 4096;
    struct perf_event_attr *lbr = add_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    lbr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    lbr->branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK;
    add_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)->sample_type = PERF_SAMPLE_IDENTIFIER;
    add_text_feature(FEATURE_ARCH, "aarch64");
    add_build_id(PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE, "/app", "abcd");
    add_sample(1, 7, 0x1000);
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        assert_true(read_header(is_pipe ? as_pipe() : as_file()));
        assert_string_equal(header.architecture, "aarch64");
        assert_int_equal(header.event_count, 4);
        expect_event(0, "cpu-clock", CLF_PERF_CALL_GRAPH_FP, 0, 9);
        expect_event(1, "task-clock", CLF_PERF_CALL_GRAPH_DWARF, 4096, 0);
        expect_event(2, "cycles", CLF_PERF_CALL_GRAPH_LBR, 0, 0);
        expect_event(3, "dummy", CLF_PERF_CALL_GRAPH_NONE, 0, 0);
        assert_int_equal(header.build_id_count, 1);
        expect_build_id(0, "/app", "61626364");
    }
}

static void map_with_build_id(uint16_t mode, const char *path, uint32_t id)
{
    add_timed(1, 7, PERF_RECORD_MMAP2, mode | MISC_MMAP_BUILD_ID, path,
              WORDS(PAIR(7, 7), 0x1000, 0x1000, 0, PAIR(4, id), 0, 0, 0));
}

static void build_ids_are_found_in_compressed_mappings(void **state)
{
    (void)state;
    begin();
    map_with_build_id(PERF_RECORD_MISC_KERNEL, "[kernel.kallsyms]_text", 0x11111111);
    map_with_build_id(PERF_RECORD_MISC_USER, "/app", 0x22222222);
    map_with_build_id(PERF_RECORD_MISC_USER, "/app", 0x33333333);
    compress_data(RECORD_COMPRESSED, 16);
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        assert_true(read_header(is_pipe ? as_pipe() : as_file()));
        assert_string_equal(header.architecture, "");
        assert_int_equal(header.build_id_count, 2);
        expect_build_id(0, "[kernel.kallsyms]", "11111111");
        expect_build_id(1, "/app", "22222222");
    }
}

static void expect_state(struct bytes bytes, size_t size, enum clf_perf_file_state state,
                         const char *words)
{
    bytes.size = size;
    assert_false(read_header(bytes));
    assert_int_equal(header.state, state);
    assert_contains(error.message, words);
}

static void unusable_files_are_told_apart(void **state)
{
    (void)state;
    begin();
    struct bytes file = as_file();
    expect_state(file, file.size, CLF_PERF_FILE_UNFINISHED, "the input is unfinished");
    add_sample(1, 7, 0x1000);
    file = as_file();
    expect_state(file, 0, CLF_PERF_FILE_EMPTY, "is empty");
    expect_state(file, 7, CLF_PERF_FILE_OTHER_FORMAT, "is not a perf.data");
    expect_state(file, 8, CLF_PERF_FILE_CUT_SHORT, "is cut short");
    expect_state(file, file.size - 1, CLF_PERF_FILE_CUT_SHORT, "is cut short");

    assert_true(read_header(file));
    assert_int_equal(shell("gzip in && mv in.gz in").status, 0);
    assert_false(read_saved_header());
    assert_int_equal(header.state, CLF_PERF_FILE_OTHER_FORMAT);

    expect_state(as_pipe(), 16, CLF_PERF_FILE_COMPLETE, "before its event attributes");
}

static void damage_among_the_records_is_not_the_header_s(void **state)
{
    (void)state;
    begin();
    put(&draft.data, WORDS(0));
    expect_failure(as_pipe(), "shorter than its header");
    assert_true(read_header(as_pipe()));
    assert_int_equal(header.event_count, 1);
}

int run_header_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_and_a_pipe_say_the_same),
        cmocka_unit_test(build_ids_are_found_in_compressed_mappings),
        cmocka_unit_test(unusable_files_are_told_apart),
        cmocka_unit_test(damage_among_the_records_is_not_the_header_s),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
