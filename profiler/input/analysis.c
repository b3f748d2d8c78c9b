#include "input/analysis.h"

#include "base/say.h"
#include "profile/events.h"
#include "symbols/runtime.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A misspelt name would otherwise leave the stacks truncated, with no hint of why. */
static void warn_of_unused_roots(struct clf_analysis *analysis, const struct clf_search *search)
{
    for (uint32_t i = 0; i < analysis->view.root_count; i++)
        if (analysis->view.roots[i].kind == CLF_ROOT_NAMED)
            return;
    if (search->root_count > 0)
        clf_profile_warn(&analysis->profile,
                         "--root changed nothing: no stack that we unwound ends in %s%s without "
                         "other evidence of a root",
                         search->roots[0], search->root_count > 1 ? " or the others" : "");
}

bool clf_analysis_init(struct clf_analysis *analysis, const struct clf_analysis_options *options,
                       const char *const *files, size_t count, struct clf_error *error)
{
    *analysis = (struct clf_analysis){.options = options->view};
    analysis->profile.logs_times = options->logs_times;
    analysis->profile.notes_sources = options->notes_sources;
    struct clf_reading reading = options->reading;
    analysis->profile.log_from = reading.by_time ? reading.from : 0;
    analysis->profile.log_until = reading.by_time ? reading.until : UINT64_MAX;
    reading.profile = &analysis->profile;
    reading.finder = analysis->finder = clf_finder_create(&options->search, &analysis->profile);
    for (size_t i = 0; i < count; i++) {
        size_t first_stack = analysis->profile.stack_count;
        if (!clf_read_input(files[i], reading, isatty(STDERR_FILENO), error))
            return false;
        clf_profile_settle_thread_names(&analysis->profile, first_stack);
    }
    clf_reconcile_events(&analysis->profile, options->in_base_units);
    if (!clf_choose_event(&analysis->profile, options->event, &analysis->options.event, error))
        return false;
    clf_symbolize(analysis->finder, options->view.filter.without_inlines);
    clf_find_cutting_runtimes(analysis->finder);
    clf_profile_adopt_labels(&analysis->profile);
    clf_view_init(&analysis->view, &analysis->profile, &analysis->options);
    if (analysis->view.bad_pattern)
        return clf_pattern_fail(analysis->view.bad_pattern, error);
    warn_of_unused_roots(analysis, &options->search);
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

bool clf_analysis_has_function(const struct clf_analysis *analysis, const char *name,
                               struct clf_error *error)
{
    const struct clf_view *view = &analysis->view;
    if (clf_view_find_function(view, name) < view->function_count)
        return true;
    uint32_t *order = clf_view_functions_by_weight(view), i = 0;
    while (i < view->function_count && !strcasestr(view->functions[order[i]].short_name, name) &&
           !strcasestr(view->functions[order[i]].name, name))
        i++;
    clf_fail(error, "bad_usage", "no sample has a function '%.200s'%s%.500s", name,
             i < view->function_count ? "; one has: " : "",
             i < view->function_count ? view->functions[order[i]].short_name : "");
    free(order);
    return false;
}

void clf_analysis_say_notes(const struct clf_analysis *analysis, const char *about)
{
    for (size_t i = 0; i < analysis->notes.count; i++) {
        const char *note = clf_note_for_people(&analysis->notes, i, &analysis->view);
        if (note)
            clf_say("%s%s%s", about ? about : "", about ? ": " : "", note);
    }
}
