/* What a conversion is given. None of its parts changes this. */
#ifndef CLF_INPUT_PERF_CONVERT_CONVERSION_H
#define CLF_INPUT_PERF_CONVERT_CONVERSION_H

#include "input/perf/decode/events.h"
#include "profile/profile.h"
#include "symbols/finder.h"
#include "symbols/replaced.h"

struct clf_perf_conversion {
    const struct clf_perf_events *events; /* its owner may add events and names between records */
    struct clf_profile *profile;
    struct clf_finder *finder;
    struct clf_period writing; /* of the recording */
    struct clf_perf_errors errors;
    /* If `by_time`, keeps only the samples from `from` up to `until`, in nanoseconds after the
     * first sample. A sample without a time is then an error. */
    bool by_time;
    uint64_t from, until;
};

#endif
