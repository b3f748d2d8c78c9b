/* Fills a profile with stock perf's view of a recording. */
#ifndef CLF_CLI_LOAD_H
#define CLF_CLI_LOAD_H

#include "base/error.h"
#include "profile/profile.h"

/* `name` is a perf.data file, or "-" for standard input. */
bool clf_load_recording(const char *name, struct clf_profile *profile, struct clf_error *error);

#endif
