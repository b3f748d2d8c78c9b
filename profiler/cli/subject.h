/* The operands of a command that looks into a process, or into what one has left. */
#ifndef CLF_CLI_SUBJECT_H
#define CLF_CLI_SUBJECT_H

#include "cli/options.h"

struct clf_subject {
    pid_t pid; /* or 0, for a file */
    const char *file, *executable;
};

/* For a command's `admit_operand`. */
bool clf_admit_subject(const struct clf_options *options, const char *word,
                       struct clf_error *error);

/* An operand of digits alone is a process id. `usage` is the message if there is none. */
bool clf_choose_subject(const struct clf_texts *operands, const char *usage,
                        struct clf_subject *subject, struct clf_error *error);

#endif
