/* Looks at a command before it is recorded, since perf does not say why an exec failed. */
#ifndef CLF_RECORD_TARGET_H
#define CLF_RECORD_TARGET_H

#include "base/error.h"

/* Fails if the command, or an interpreter that it names, cannot be run. *is_static tells whether
 * the program at the end of that chain does without the dynamic loader. */
bool clf_examine_command(const char *name, bool *is_static, struct clf_error *error);

#endif
