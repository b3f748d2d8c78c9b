/* Fills a profile with stock perf's view of a recording, or with ours where there is no perf. */
#ifndef CLF_CHECK_LOAD_H
#define CLF_CHECK_LOAD_H

#include "check/recovery.h"
#include "check/watch.h"

/* `name` is a perf.data file, or "-" for standard input. `profile` starts empty. `recovery` gets
 * what our own unwinder makes of the same file. `is_fresh` says that it was made here just now.
 * The profile's `gaps` are the objects that perf has read in another build than the one that ran.
 * `watch` gets the recorded objects, before anything reads them. */
bool clf_load_recording(const char *name, bool is_fresh, const struct clf_search *search,
                        struct clf_profile *profile, struct clf_recovery *recovery,
                        struct clf_watch *watch, struct clf_error *error);

#endif
