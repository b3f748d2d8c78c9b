/* The command line that `report` and `diff` share. */
#ifndef CLF_CLI_REPORT_OPTIONS_H
#define CLF_CLI_REPORT_OPTIONS_H

#include "input/reader.h"
#include "output/report.h"

struct clf_report_options {
    bool help;
    struct clf_texts files;
    const char *output; /* or NULL */
    const char *format; /* or NULL */
    const char *event;  /* or NULL */
    struct clf_texts debug_directories;
    struct clf_search search;
    struct clf_reading reading; /* its time range alone */
    struct clf_view_options view;
    struct clf_layout layout;
    double fail_above; /* for diff; negative if not given */
};

extern const char clf_shared_options_help[];

bool clf_report_options_init(struct clf_report_options *options, int argc, char **argv,
                             struct clf_error *error);
void clf_report_options_deinit(struct clf_report_options *options);

/* A format's name, and then the endings of file names that choose it, with spaces between. Returns
 * the index that --format or else the output's name chooses, or 0 if neither is given; or -1. */
int clf_choose_format(const struct clf_report_options *options, const char *const *formats,
                      size_t count, struct clf_error *error);

#endif
