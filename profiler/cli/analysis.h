/* From files to a view and its notes: what `report` does once, and `diff` twice. */
#ifndef CLF_CLI_ANALYSIS_H
#define CLF_CLI_ANALYSIS_H

#include "cli/report_options.h"

/* It points into itself, so it must not move. A zeroed one may be given to deinit. */
struct clf_analysis {
    struct clf_profile profile;
    struct clf_finder *finder;
    struct clf_view_options options;
    struct clf_view view;
    struct clf_notes notes;
};

/* The files merge. Fails also if the filters leave nothing of an event that has samples. */
bool clf_analysis_init(struct clf_analysis *analysis, const struct clf_report_options *options,
                       const char *const *files, size_t count, struct clf_error *error);
void clf_analysis_deinit(struct clf_analysis *analysis);

void clf_say_notes(const struct clf_notes *notes, const char *about /* a file, or NULL */);

#endif
