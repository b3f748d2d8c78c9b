/* How every layer of the perf.data reader reports bad input. */
#ifndef CLF_INPUT_PERF_CONTAINER_ERRORS_H
#define CLF_INPUT_PERF_CONTAINER_ERRORS_H

#include "base/error.h"

#include <stdint.h>

/* In this reader, a function that returns false has filled `error`, unless it says otherwise. */
struct clf_perf_errors {
    const char *name; /* of the recording, for messages */
    struct clf_error *error;
};

/* These return false. */
bool clf_perf_corrupt(const struct clf_perf_errors *errors, uint64_t offset, const char *cause);
bool clf_perf_over_limit(const struct clf_perf_errors *errors, uint64_t limit, const char *what);
bool clf_perf_ends_before(const struct clf_perf_errors *errors, uint64_t offset, const char *what);

#endif
