/* The recorder's tables stay small, however many files and addresses come and go. */
#include "recordings.h"

#include "base/memory.h"
#include "record/native/transcript.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PAGE = 4096
};

static void map_file(struct clf_transcript *transcript, uint64_t start, const char *path)
{
    clf_add_mapping(
        transcript, clf_live_process(transcript, getpid()),
        (struct clf_perf_mmap){.pid = getpid(), .start = start, .end = start + PAGE, .path = path});
}

TEST(files_are_forgotten_unless_they_are_mapped)
{
    struct clf_writer writer = {0};
    struct clf_transcript transcript = {.writer = &writer,
                                        .files = {.writer = &writer, .held_max = 8}};
    map_file(&transcript, PAGE, "[lasting]");
    for (int i = 0; i < 20000; i++) {
        char path[32];
        snprintf(path, sizeof path, "[plugin %d]", i);
        map_file(&transcript, UINT64_C(2) * PAGE, path);
        clf_forget_unmapped_files(&transcript);
        assert_in_range(transcript.files.keys.count, 2, 3000);
        assert_in_range(transcript.files.strings.count, 2, 3000);
    }
    struct clf_space *space = &clf_live_process(&transcript, getpid())->space;
    assert_string_equal(clf_space_find(space, PAGE)->path, "[lasting]");
    assert_string_equal(clf_space_find(space, UINT64_C(2) * PAGE)->path, "[plugin 19999]");

    clf_space_clear(space);
    clf_task_remove(&transcript.processes, getpid());
    free(transcript.processes.items);
    clf_files_deinit(&transcript.files);
    free(writer.pending.bytes);
}

TEST(the_table_of_build_ids_has_a_limit)
{
    struct clf_writer writer = {0};
    for (int i = 0; i < 50000; i++)
        clf_write_build_id(&writer, "/usr/bin/program", "abcdef0123456789", CLF_MISC_USER);
    assert_in_range(writer.build_ids.size, CLF_BUILD_ID_TABLE_MAX, CLF_BUILD_ID_TABLE_MAX + PAGE);
    free(writer.build_ids.bytes);
}

/* The map file names every eighth address. */
TEST(addresses_of_generated_code_are_forgotten_once_their_names_are_kept)
{
    const uint64_t count = UINT64_C(3) * CLF_CODE_ADDRESSES_MAX;
    char *path = clf_format("/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    assert_non_null(map);
    for (uint64_t address = 0; address < count; address += 8)
        fprintf(map, "%llx 1 named!\n", (unsigned long long)address);
    fclose(map);

    struct clf_writer writer = {0};
    struct clf_code_names names = {0};
    clf_code_names_open(&names, getpid(), NULL);
    unlink(path);
    free(path);
    for (uint64_t address = 0; address < count; address++) {
        clf_code_names_hit(&names, address, &writer);
        assert_in_range(names.seen.count, 1, CLF_CODE_ADDRESSES_MAX);
        assert_in_range(names.unnamed_count, 1, CLF_CODE_ADDRESSES_MAX);
    }
    clf_code_names_close(&names, &writer);

    uint64_t kept = 0;
    for (size_t at = 0; at < writer.pending.size; at += 8)
        kept += memcmp(writer.pending.bytes + at, "named!", 6) == 0;
    assert_int_equal(kept, count / 8);
    free(writer.pending.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_forgotten_unless_they_are_mapped),
        cmocka_unit_test(the_table_of_build_ids_has_a_limit),
        cmocka_unit_test(addresses_of_generated_code_are_forgotten_once_their_names_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
