/* Reads the stacks that stock perf unwinds, from the merged standard output and error of
 * `perf CLF_PERF_SCRIPT_ARGUMENTS --fields=CLF_PERF_SCRIPT_FIELDS`, with `dsoff` or without. */
#ifndef CLF_CHECK_PERF_SCRIPT_H
#define CLF_CHECK_PERF_SCRIPT_H

#include "profile/profile.h"

#include <stdio.h>

/* With -v, perf says before each sample which reads fell outside its copy of the stack. */
#define CLF_PERF_SCRIPT_ARGUMENTS "script -v --no-inline --show-lost-events --show-task-events"

/* Threads' names are left out, since they may hold anything, newlines included. */
#define CLF_PERF_SCRIPT_FIELDS "tid,event,ip,sym,symoff,dso"

/* Adds the samples of the named `events`, or of all if that is NULL, to a profile whose mode, copy
 * size and architecture are set. Returns the last line that was not understood, for the caller to
 * free. If perf failed, that line says why. */
char *clf_read_perf_script(FILE *stream, const struct clf_intern *events,
                           struct clf_profile *profile);

#endif
