/* Recordings that are cut, unfinished, corrupt, foreign or huge. */
#include "generate.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    SAMPLES = 6,
    SAMPLE_SIZE = 72,
    DATA_SIZE_AT = 48
};

static void begin_with_samples(void)
{
    begin();
    add_text_feature(FEATURE_ARCH, "x86_64");
    for (uint64_t time = 1; time <= SAMPLES; time++)
        add_sample(time, 7, 0x1001);
}

static void expect_cut_at(size_t offset, size_t samples)
{
    char *words = clf_format("offset %zu", offset);
    assert_non_null(profile.partial);
    assert_contains(profile.partial, words);
    assert_int_equal(profile.events[0].samples, samples);
    free(words);
}

TEST(a_cut_gives_every_whole_record_and_the_offset)
{
    begin_with_samples();
    for (int is_pipe = 0; is_pipe <= 1; is_pipe++) {
        struct bytes cut = is_pipe ? as_pipe() : as_file();
        while (--cut.size >= 8) {
            bool succeeded = try_to_read(cut, (struct clf_reading){0});
            if (cut.size < draft.data_offset) {
                if (!succeeded)
                    assert_contains(error.message, "offset");
                assert_int_equal(profile.stack_count, 0);
                continue;
            }
            assert_true(succeeded);
            size_t size = cut.size - draft.data_offset, samples = size / SAMPLE_SIZE;
            if (samples >= SAMPLES)
                expect_cut_at(cut.size, SAMPLES);
            else if (!is_pipe || size % SAMPLE_SIZE != 0)
                expect_cut_at(draft.data_offset + samples * SAMPLE_SIZE, samples);
        }
    }
}

TEST(an_unfinished_file_is_read_to_its_last_record)
{
    begin_with_samples();
    struct bytes file = as_file();
    memset(file.at + DATA_SIZE_AT, 0, 8);
    assert_true(try_to_read(file, (struct clf_reading){0}));
    expect_cut_at(draft.data_offset + draft.data.size, SAMPLES);
    assert_contains(profile.partial, "unfinished");
    assert_true(flag(shell("clearfiber report --format json in").json, "partial"));
}

TEST(bad_lengths_are_refused_with_their_offset)
{
    static const struct {
        size_t at;
        uint16_t value;
        const char *words;
    } cases[] = {
        {6, 0, "shorter than its header"},  {6, 16, "overrun its record"},
        {6, 0xfff8, "overruns the data"},   {48, 3, "overrun its record"},
        {54, 0x2000, "overrun its record"},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(cases); i++) {
        begin_with_samples();
        memcpy(draft.data.at + SAMPLE_SIZE + cases[i].at, &cases[i].value, 2);
        if (cases[i].value == 16)
            draft.data.size = SAMPLE_SIZE + 16;
        expect_failure(as_file(), cases[i].words);
        char *words = clf_format("offset %zu", draft.data_offset + SAMPLE_SIZE);
        assert_contains(error.message, words);
        free(words);
    }
}

TEST(no_bad_byte_goes_unexplained)
{
    begin_with_samples();
    add_mmap(1, 7, 0x1000, 0x1000, "/app");
    add_build_id(PERF_RECORD_MISC_USER, "/app", "\x12\x34");
    struct bytes file = as_file();
    for (size_t at = 8; at < file.size; at++) {
        file.at[at] ^= 0xff;
        if (!try_to_read(file, (struct clf_reading){0}))
            assert_string_equal(error.code, "bad_input");
        file.at[at] ^= 0xff;
    }
}

TEST(foreign_files_are_refused_by_name)
{
    begin_with_samples();
    memcpy(as_file().at, "2ELIFREP", 8);
    expect_failure(draft.file, "big-endian");
    assert_int_equal(shell("clearfiber report in").status, 2);
    put(&draft.features[FEATURE_DIRECTORY], WORDS(1));
    expect_failure(as_file(), "directory format");
}

TEST(bad_compression_is_refused)
{
    begin();
    add_record(RECORD_COMPRESSED, 0, WORDS(1, 2, 3));
    expect_failure(as_file(), "zstd");
    begin_with_samples();
    compress_data(RECORD_COMPRESSED, 1000);
    compress_data(RECORD_COMPRESSED, 1000);
    expect_failure(as_file(), "compressed twice");

    /* After one frame that announces an endless payload, 128 KiB of zeros for every 4 bytes. */
    begin();
    add_record(RECORD_AUXTRACE, 0, WORDS(UINT64_MAX));
    compress_data(RECORD_COMPRESSED, 1000);
    add_record(RECORD_COMPRESSED, 0, "\x28\xb5\x2f\xfd\x00\x38", 6);
    uint32_t blocks[8000];
    for (size_t i = 0; i < CLF_COUNT_OF(blocks); i++)
        blocks[i] = 128 << 13 | 2;
    add_record(RECORD_COMPRESSED, 0, blocks, sizeof blocks);
    expect_failure(as_file(), "the limit");
}

TEST(gigabytes_without_rounds_need_little_memory)
{
    enum {
        BATCH = 1000,
        BATCHES = 2100,
        PADDING = 1024
    };
    begin();
    draft.attrs[0].sample_type |= PERF_SAMPLE_RAW;
    struct bytes header = as_pipe();
    /* NOLINTNEXTLINE(cert-env33-c): the script is the test's own */
    FILE *pipe = popen("clearfiber report --format json - >huge.json 2>/dev/null", "we");
    assert_non_null(pipe);
    fwrite(header.at, 1, header.size, pipe);
    for (uint64_t batch = 0; batch < BATCHES; batch++) {
        draft.data.size = 0;
        for (uint64_t i = 0; i < BATCH; i++) {
            const uint64_t body[PADDING / 8 + 7] = {
                1, 0x1000 + i % 4, PAIR(7, 7), 1 + batch * BATCH + (i ^ 1), 10, 0, PADDING + 4};
            add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body, sizeof body);
        }
        fwrite(draft.data.at, 1, draft.data.size, pipe);
    }
    assert_int_equal(pclose(pipe), 0);
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    assert_in_range(usage.ru_maxrss, 0, 200 << 10);
    const json_t *total = json_object_get(shell("cat huge.json").json, "total");
    assert_int_equal(number(total, "samples"), BATCH * BATCHES);
    assert_int_equal(number(total, "period"), 10 * BATCH * BATCHES);
}

int run_damage_tests(void)
{
    const struct CMUnitTest tests[] = {
        /* First: a child's peak memory counts what its parent held at the fork. */
        cmocka_unit_test(gigabytes_without_rounds_need_little_memory),
        cmocka_unit_test(a_cut_gives_every_whole_record_and_the_offset),
        cmocka_unit_test(an_unfinished_file_is_read_to_its_last_record),
        cmocka_unit_test(bad_lengths_are_refused_with_their_offset),
        cmocka_unit_test(no_bad_byte_goes_unexplained),
        cmocka_unit_test(foreign_files_are_refused_by_name),
        cmocka_unit_test(bad_compression_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
