/* Looks at the program to be recorded, before recording starts. */
#ifndef CLF_RECORD_TARGET_H
#define CLF_RECORD_TARGET_H

#include "record/record.h"

/* Returns the path at which a shell would find the command, for the caller to free; or NULL. */
char *clf_find_program(const char *name);

/* Fails if the command, or an interpreter that it names, cannot be run: perf does not say why an
 * exec failed. *is_static tells whether the program that runs in the end is statically linked. */
bool clf_examine_command(const char *name, bool *is_static, struct clf_error *error);

/* Fails if the command cannot be run, or one of the processes does not exist. */
bool clf_find_target(const struct clf_record_options *options, struct clf_error *error);

/* Whether both the program and libc keep frame pointers. The program is the command `name`, or if
 * that is NULL, what the process `pid` runs. */
bool clf_target_keeps_frame_pointers(const char *name, pid_t pid);

#endif
