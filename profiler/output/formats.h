/* The formats of `report` and `diff`, and the choice of one by its name or by a file's. */
#ifndef CLF_OUTPUT_FORMATS_H
#define CLF_OUTPUT_FORMATS_H

#include "output/diff_output.h"

struct clf_format {
    const char *name;
    const char *extensions[3]; /* that choose it, besides its name */
    clf_writer *write_report;
    clf_diff_writer *write_diff; /* or NULL */
    bool is_for_programs;        /* and so has full names, and whole notes */
};

extern const struct clf_format clf_formats[];
extern const size_t clf_format_count;

/* Chooses by `name`, or else by the extension of `path`; either may be NULL. Text is the default,
 * also for a device or pipe whose name tells nothing. Returns NULL on failure. */
const struct clf_format *clf_choose_format(const char *name, const char *path, bool for_diff,
                                           struct clf_error *error);

/* Whether writing to `stream` shows the notes to the user, so that they need not be repeated on
 * standard error. */
bool clf_format_shows_notes(const struct clf_format *format, FILE *stream);

#endif
