#include "input/perf/container/errors.h"

#include <inttypes.h>

bool clf_perf_corrupt(const struct clf_perf_errors *errors, uint64_t offset, const char *cause)
{
    return clf_fail(errors->error, "bad_input", "%s is corrupt at offset %" PRIu64 ": %s",
                    errors->name, offset, cause);
}

bool clf_perf_over_limit(const struct clf_perf_errors *errors, uint64_t limit, const char *what)
{
    return clf_fail(errors->error, "bad_input", "%s has over %" PRIu64 " %s, which is the limit",
                    errors->name, limit, what);
}

bool clf_perf_ends_before(const struct clf_perf_errors *errors, uint64_t offset, const char *what)
{
    return clf_fail(errors->error, "bad_input",
                    "%s is cut short or corrupt: it ends at offset %" PRIu64 ", before its %s",
                    errors->name, offset, what);
}
