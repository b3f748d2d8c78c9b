/* Labels, as stock `perf script` prints them and as our own commands read them.
 *
 * Usage: test_perf_labels CLEARFIBER PROGRAM */
#include "command.h"
#include "recording.h"
#include "script.h"
#include "support/test.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *clearfiber, *program;

static const struct work {
    const char *function, *label;
} works[] = {
    {"work_while_off", NULL},
    {"work_old", "old"},
    {"work_first", "first"},
    {"work_second", "second"},
    {"work_forged", "x\\x0a0 ffffffffffff forged"},
    {"work_unlabelled", NULL},
    {"work_nested_first", "first"},
    {"work_nested_second", "second"},
};
#define WORKS (sizeof works / sizeof *works)

static bool ends_as_expected(const struct sample *sample, const char *label)
{
    const char *last = sample->frames[sample->depth - 1];
    if (!label)
        return strcmp(last, "clf_fiber_root") == 0;
    return strncmp(last, "fiber:", strlen("fiber:")) == 0 &&
           strcmp(last + strlen("fiber:"), label) == 0 &&
           strcmp(sample->frames[sample->depth - 2], "clf_fiber_root") == 0;
}

/* perf may lose a DWARF stack in an epilogue. */
static void count_works(const char *file, bool shows_labels, long counts[WORKS], long may_be_cut)
{
    struct script script = script_read(file);
    for (const struct sample *s = script.samples; s < script.samples + script.count; s++) {
        for (size_t i = 0; i < WORKS; i++) {
            if (strcmp(s->frames[0], works[i].function) != 0)
                continue;
            counts[i]++;
            if (!ends_as_expected(s, shows_labels ? works[i].label : NULL) &&
                (s->depth > 2 || may_be_cut-- == 0)) {
                sample_print(s);
                fail_msg("that stack should have the label %s", works[i].label);
            }
        }
    }
    script_free(&script);
}

/* libdw prints no frame in generated code, which a label is. */
static bool perf_has_libunwind(void)
{
    int status;
    char *options =
        command_output((const char *[]){"perf", "version", "--build-options", NULL}, &status);
    bool has_it = strstr(options, " libunwind: [ on") != NULL;
    free(options);
    return has_it;
}

static json_t *run_json(const char *const *argv)
{
    int status;
    char *output = command_output(argv, &status);
    assert_int_equal(status, 0);
    json_t *json = json_loads(output, 0, NULL);
    assert_non_null(json);
    free(output);
    return json;
}

static long self_samples(const json_t *report, const char *function)
{
    const json_t *each;
    for (size_t i = 0; (each = json_array_get(json_object_get(report, "functions"), i)); i++)
        if (strcmp(field_text(each, "name"), function) == 0)
            return field_count(each, "self");
    return 0;
}

/* Returns the path of the map file. */
static char *assert_filter_keeps(const char *file, const char *label, const long counts[WORKS])
{
    json_t *report =
        run_json((const char *[]){clearfiber, "report", "--format=json", "--no-kernel",
                                  "--no-inline", "--weight=samples", "--label", label, file, NULL});
    for (size_t i = 0; i < WORKS; i++) {
        bool is_kept = works[i].label && strcmp(works[i].label, label) == 0;
        assert_int_equal(self_samples(report, works[i].function), is_kept ? counts[i] : 0);
    }
    char *map = NULL;
    const json_t *each;
    for (size_t i = 0; (each = json_array_get(json_object_get(report, "functions"), i)); i++)
        if (!map && strncmp(field_text(each, "name"), "fiber:", strlen("fiber:")) == 0)
            map = strdup(field_text(each, "object"));
    json_decref(report);
    return map ? map : strdup("");
}

static void record_and_judge(const char *mode)
{
    struct recording recording =
        recording_make((struct request){clearfiber, mode, program, NULL, NULL, NULL});
    assert_verdict(&recording, true);
    long counts[WORKS] = {0};
    count_works(recording.file, strcmp(mode, "fp") == 0 || perf_has_libunwind(), counts,
                recording_blamed(&recording, "compiler_epilogue", NULL));
    for (size_t i = 0; i < WORKS; i++)
        assert_true(counts[i] > 0);
    char *map = assert_filter_keeps(recording.file, "second", counts);
    assert_int_equal(unlink(map), 0);
    free(map);

    /* A label without its name is still no fault. The emulator would take long over this. */
    if (!getenv("CLEARFIBER_TEST_SCALE"))
        json_decref(
            run_json((const char *[]){clearfiber, "check", "--json", recording.file, NULL}));
    recording_discard(&recording);
}

TEST(by_frame_pointers)
{
    record_and_judge("fp");
}

TEST(by_dwarf)
{
    record_and_judge("dwarf");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: %s CLEARFIBER PROGRAM", argv[0]);
    clearfiber = argv[1];
    program = argv[2];
    const struct CMUnitTest tests[] = {cmocka_unit_test(by_frame_pointers),
                                       cmocka_unit_test(by_dwarf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
