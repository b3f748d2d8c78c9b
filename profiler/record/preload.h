/* Makes a recording by preloading libclearfiber-sampler, for where perf cannot. */
#ifndef CLF_RECORD_PRELOAD_H
#define CLF_RECORD_PRELOAD_H

#include "record/record.h"

/* As clf_record_for_user. `no_perf` is the sentence that says why perf will not do. */
bool clf_record_with_sampler(const char *path, const struct clf_record_options *options,
                             const char *no_perf, int *status, struct clf_error *error);

#endif
