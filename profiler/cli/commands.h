/* The subcommands. Each has a file with its description: the help around its options, the rules
 * that tie its options and operands together, and the calls that do its work. */
#ifndef CLF_CLI_COMMANDS_H
#define CLF_CLI_COMMANDS_H

#include "base/error.h"

/* The exit status of every command for "could not be done". */
#define CLF_EXIT_FAILED 2

/* Bits, so that an option can name several commands. */
enum clf_command_id {
    CLF_CHECK = 1 << 0,
    CLF_RECORD = 1 << 1,
    CLF_REPORT = 1 << 2,
    CLF_DIFF = 1 << 3,
    CLF_DUMP = 1 << 4,
    CLF_TRACE = 1 << 5,
};

/* What the words that are not options mean. */
enum clf_operands {
    CLF_FILES,           /* they may come among the options; all after -- are files too */
    CLF_FILE_OR_PROGRAM, /* likewise, but all after -- are a program and its arguments */
    CLF_PROGRAM,         /* the first, or --, ends our options and begins the program */
};

struct clf_options;

struct clf_command {
    enum clf_command_id id;
    const char *name;
    const char *summary;
    const char *help_before_options, *help_after_options;

    enum clf_operands operands;
    bool reads_standard_input; /* so that a lone - is an operand */
    /* Optional: fails if there is no room for this operand after those so far. */
    bool (*admit_operand)(const struct clf_options *options, const char *word,
                          struct clf_error *error);

    /* Returns the exit status. If it sets `error`, the caller reports that and exits with
     * CLF_EXIT_FAILED instead. */
    int (*run)(struct clf_options *options, struct clf_error *error);
    /* Optional: puts an error, of `run` or of the command line, on standard output too. */
    void (*write_failure)(const struct clf_options *options, const struct clf_error *error);
};

extern const struct clf_command clf_check_command, clf_record_command, clf_report_command,
    clf_diff_command, clf_dump_command, clf_trace_command;

#endif
