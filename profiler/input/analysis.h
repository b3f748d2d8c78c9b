/* From files to a view and its notes: reads, names, filters and totals. `report` does this once,
 * and `diff` once for each side. */
#ifndef CLF_INPUT_ANALYSIS_H
#define CLF_INPUT_ANALYSIS_H

#include "input/reader.h"
#include "profile/notes.h"

struct clf_analysis_options {
    const char *event;  /* NULL for the first that has samples */
    bool in_base_units; /* nanoseconds and bytes, so that two analyses can be compared */
    bool logs_times, notes_sources; /* as in clf_profile */
    struct clf_search search;
    struct clf_reading reading; /* only its range of time is used */
    struct clf_view_options view;
};

/* It points into itself, so it must not move. A zeroed one may be given to deinit. */
struct clf_analysis {
    struct clf_profile profile;
    struct clf_finder *finder;
    struct clf_view_options options;
    struct clf_view view;
    struct clf_notes notes;
};

/* Merges the files. Fails also if the filters leave nothing of an event that has samples. */
bool clf_analysis_init(struct clf_analysis *analysis, const struct clf_analysis_options *options,
                       const char *const *files, size_t count, struct clf_error *error);
void clf_analysis_deinit(struct clf_analysis *analysis);

/* Fails unless some sample has that function, and then suggests one with a similar name. */
bool clf_analysis_has_function(const struct clf_analysis *analysis, const char *name,
                               struct clf_error *error);

/* Prints the notes on standard error, each after `about` unless that is NULL. */
void clf_analysis_say_notes(const struct clf_analysis *analysis, const char *about);

#endif
