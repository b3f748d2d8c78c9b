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

/* Chooses events by the names that perf prints. A zeroed one chooses all. */
struct clf_event_filter {
    struct clf_intern names;
    bool keeps_named; /* and drops the rest; if false, the reverse */
};

void clf_event_filter_add(struct clf_event_filter *filter, const char *name);

/* Adds the samples of the chosen `events` to a profile whose mode, copy size and architecture are
 * set. A sample without a call graph is never added. Returns the last line that was not
 * understood, for the caller to free. If perf failed, that line says why. */
char *clf_read_perf_script(FILE *stream, const struct clf_event_filter *events,
                           struct clf_profile *profile);

#endif
