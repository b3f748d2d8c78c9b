/* --fix-stacks: preloads libclearfiber-context into the command. */
#ifndef CLF_RECORD_FIX_STACKS_H
#define CLF_RECORD_FIX_STACKS_H

#include "base/error.h"

/* Changes our own environment, so call it before the command starts. `command` is NULL if the
 * processes to record are running already. Where preloading can do nothing, this fails with what to
 * do instead; where it may do only part, this says so. */
bool clf_fix_stacks(char *const *command, struct clf_error *error);

/* The linker's options for the library that is installed with this command, quoted for a shell.
 * For the caller to free. */
char *clf_context_link_options(bool is_fully_static);

#endif
