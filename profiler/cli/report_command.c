#include "cli/commands.h"
#include "cli/output_file.h"
#include "input/reader.h"
#include "output/escape.h"
#include "output/report.h"

#include "base/memory.h"

#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

int clf_report_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", 1, NULL, 'f'},    {"event", 1, NULL, 'e'},    {"sysroot", 1, NULL, 's'},
        {"debug-dir", 1, NULL, 'd'}, {"kallsyms", 1, NULL, 'k'}, {"debuginfod", 0, NULL, 'n'},
        {"no-inline", 0, NULL, 'i'}, {"output", 1, NULL, 'o'},   {0}};
    const char *format = "json", *event = NULL, *path = NULL,
               **directories = clf_alloc((size_t)argc, sizeof *directories);
    struct clf_search search = {.debug_directories = directories};
    struct clf_error error = {0};
    bool plain = false;
    for (int code; (code = getopt_long(argc, argv, "o:", options, NULL)) != -1;) {
        format = code == 'f' ? optarg : format;
        event = code == 'e' ? optarg : event;
        path = code == 'o' ? optarg : path;
        search.sysroot = code == 's' ? optarg : search.sysroot;
        search.kallsyms = code == 'k' ? optarg : search.kallsyms;
        search.debuginfod |= code == 'n';
        plain |= code == 'i';
        if (code == 'd')
            directories[search.debug_directory_count++] = optarg;
        if (code == '?')
            clf_fail(&error, "bad_usage", "see `clearfiber --help`");
    }
    struct clf_profile profile = {0};
    struct clf_reading reading = {.profile = &profile,
                                  .finder = clf_finder_create(&search, &profile)};
    for (int i = optind; !error.code && (i < argc || i == optind); i++)
        clf_read_input(i < argc ? argv[i] : "perf.data", reading, isatty(STDERR_FILENO), &error);
    struct clf_view_options viewing;
    struct clf_output_file output;
    if (!error.code && clf_choose_event(&profile, event, &viewing.event, &error) &&
        clf_output_open(&output, path, &error)) {
        struct clf_view view;
        struct clf_notes notes;
        clf_symbolize(reading.finder, plain);
        clf_view_init(&view, &profile, &viewing);
        clf_notes_init(&notes, &view);
        (strcmp(format, "folded") == 0 ? clf_write_folded : clf_write_json)(
            &(struct clf_report){&view, &notes}, output.stream);
        clf_output_close(&output, &error);
        for (size_t i = 0; i < notes.count; i++)
            clf_say(notes.lines[i]);
        clf_notes_deinit(&notes);
        clf_view_deinit(&view);
    }
    if (error.code)
        clf_say(error.message);
    clf_finder_destroy(reading.finder);
    clf_profile_deinit(&profile);
    free(directories);
    return error.code ? 2 : 0;
}
