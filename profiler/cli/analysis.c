#include "cli/analysis.h"

#include "base/escape.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return other && stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool clf_analysis_init(struct clf_analysis *analysis, const struct clf_report_options *options,
                       const char *const *files, size_t count, struct clf_error *error)
{
    *analysis = (struct clf_analysis){.options = options->view};
    struct clf_reading reading = options->reading;
    reading.profile = &analysis->profile;
    reading.finder = analysis->finder = clf_finder_create(&options->search, &analysis->profile);
    for (size_t i = 0; i < count; i++) {
        if (is_same_file(files[i], options->output))
            return clf_fail(error, "bad_usage", "the output would replace the input %s", files[i]);
        if (!clf_read_input(files[i], reading, isatty(STDERR_FILENO), error))
            return false;
    }
    if (!clf_choose_event(&analysis->profile, options->event, &analysis->options.event, error))
        return false;
    clf_symbolize(analysis->finder, options->view.filter.without_inlines);
    clf_profile_adopt_labels(&analysis->profile);
    clf_view_init(&analysis->view, &analysis->profile, &analysis->options);
    clf_notes_init(&analysis->notes, &analysis->view);
    const struct clf_event *event = analysis->view.event;
    if (reading.by_time && event->samples == 0)
        return clf_fail(error, "bad_usage", "no sample lies in that range of time");
    return analysis->view.path_count > 0 || event->samples == 0 ||
           clf_fail(error, "bad_usage", "the filters keep none of the %" PRIu64 " samples",
                    event->samples);
}

void clf_analysis_deinit(struct clf_analysis *analysis)
{
    clf_notes_deinit(&analysis->notes);
    clf_view_deinit(&analysis->view);
    if (analysis->finder)
        clf_finder_destroy(analysis->finder);
    clf_profile_deinit(&analysis->profile);
}

void clf_say_notes(const struct clf_notes *notes, const char *about)
{
    for (size_t i = 0; i < notes->count; i++) {
        char *line = clf_format("%s%s%s", about ? about : "", about ? ": " : "", notes->lines[i]);
        clf_say(line);
        free(line);
    }
}
