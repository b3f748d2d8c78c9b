/* The one parser of command lines, and the help. Both follow the table in option_table.c. */
#ifndef CLF_CLI_OPTIONS_H
#define CLF_CLI_OPTIONS_H

#include "check/check.h"
#include "cli/commands.h"
#include "input/analysis.h"
#include "output/report.h"
#include "record/record.h"

/* All that a command line can say. Most options are stored straight into the structure that the
 * layer doing the work takes. The strings are argv's. */
struct clf_options {
    struct clf_texts operands;
    bool help, json;
    bool by_worker;              /* of dump */
    const char *output, *format; /* or NULL */

    struct clf_record_options record;
    enum clf_mode mode; /* or CLF_MODE_ANY */
    bool fixes_stacks;
    pid_t pid;        /* for `check`, which takes only one; or 0 */
    const char *keep; /* or NULL */
    struct clf_policy policy;
    struct clf_texts roots;       /* which `search` points to */
    const char *recording_option; /* the last one given that is only for making a recording */

    struct clf_analysis_options analysis; /* `check` and `dump` use its `search` too */
    struct clf_texts debug_directories;   /* which `search` points to */
    struct clf_texts source_maps;
    struct clf_report_layout layout;
    double fail_above; /* negative if not given */
    double slow;       /* in milliseconds */
};

/* `argv[0]` is the command's name. It reports the first mistake but reads on, so that `json` tells
 * how to report it. Call deinit in any case. */
bool clf_options_init(struct clf_options *options, const struct clf_command *command, int argc,
                      char **argv, struct clf_error *error);
void clf_options_deinit(struct clf_options *options);

void clf_write_help(const struct clf_command *command, FILE *stream);

#endif
