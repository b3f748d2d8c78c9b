/* Other people's recordings, against the counts in their manifest. */
#include "profiler/support/command.h"

#include "base/memory.h"
#include "input/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MANIFEST CORPUS_DIRECTORY "/MANIFEST.tsv"

/* `counts` is "EVENT=SAMPLES/PERIOD; ...", or "SAMPLES/PERIOD (a remark)" for one event. */
static void expect_counts(const char *file, const char *counts)
{
    static const struct clf_search search = {.sysroot = "/nonexistent"};
    struct clf_profile profile = {0};
    struct clf_error error = {0};
    struct clf_reading reading = {.profile = &profile,
                                  .finder = clf_finder_create(&search, &profile)};
    char *path = clf_format("%s/%s", CORPUS_DIRECTORY, file);
    if (!clf_read_input(path, reading, false, &error))
        fail_msg("%s", error.message);
    assert_null(profile.partial);

    bool has_names = strchr(counts, '=');
    char *wanted = clf_format("; %.*s;", (int)strcspn(counts, has_names ? "\n" : " \n"), counts);
    size_t matched = 1;
    for (size_t i = 0; i < profile.event_count; i++) {
        const struct clf_event *event = &profile.events[i];
        if (event->samples == 0)
            continue;
        char *found = clf_format(" %s%s%" PRIu64 "/%" PRIu64 ";", has_names ? event->name : "",
                                 has_names ? "=" : "", event->samples, event->period);
        assert_contains(wanted, found);
        matched += strlen(found);
        free(found);
    }
    assert_int_equal(matched, strlen(wanted));
    free(wanted);
    free(path);
    clf_finder_destroy(reading.finder);
    clf_profile_deinit(&profile);
}

TEST(every_recording_gives_its_counts)
{
    FILE *manifest = fopen(MANIFEST, "re");
    assert_non_null(manifest);
    char *line = NULL;
    size_t files = 0;
    for (size_t capacity = 0; getline(&line, &capacity, manifest) > 0;) {
        const char *last_tab = strrchr(line, '\t');
        if (strncmp(line, "perf-data/", strlen("perf-data/")) != 0 || !last_tab)
            continue;
        line[strcspn(line, "\t")] = '\0';
        expect_counts(line, last_tab + 1);
        files++;
    }
    assert_true(files > 0);
    free(line);
    fclose(manifest);
}

int main(void)
{
    if (access(MANIFEST, R_OK) != 0) {
        puts("skipped: there is no " MANIFEST);
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_recording_gives_its_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
