/* Fills a profile with stock perf's view of a recording, or with ours where there is no perf. */
#ifndef CLF_CHECK_LOAD_H
#define CLF_CHECK_LOAD_H

#include "check/recovery.h"

/* `name` is a perf.data file, or "-" for standard input. `profile` starts empty. `recovery` gets
 * what our own unwinder makes of the same file. */
bool clf_load_recording(const char *name, struct clf_profile *profile,
                        struct clf_recovery *recovery, struct clf_error *error);

#endif
