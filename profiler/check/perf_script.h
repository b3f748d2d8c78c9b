/* Reads the stacks that stock perf unwinds, from the merged output and diagnostics of
 *
 *     perf script -v --no-inline --show-lost-events --show-task-events \
 *         -F tid,event,ip,sym,symoff,dso[,dsoff]
 *
 * Samples come without thread names: they may hold anything, newlines included. With -v, perf says
 * before each sample which reads fell outside its copy of the stack. */
#ifndef CLF_CHECK_PERF_SCRIPT_H
#define CLF_CHECK_PERF_SCRIPT_H

#include "profile/profile.h"

#include <stdio.h>

#define CLF_PERF_SCRIPT_FIELDS "tid,event,ip,sym,symoff,dso"

/* Adds the samples of `events` to a profile whose mode and copy size are set. Returns the last
 * line that was not understood, which explains a failure of perf, for the caller to free. */
char *clf_read_perf_script(FILE *stream, const struct clf_intern *events,
                           struct clf_profile *profile);

#endif
