/* All that `clearfiber trace` works out from a flight. Its writers only format this. */
#ifndef CLF_TRACE_TRACE_H
#define CLF_TRACE_TRACE_H

#include "trace/findings.h"

/* Of the requests that were seen whole, and have one label; or none, and one function. */
struct clf_latencies {
    uint32_t label, entry;
    size_t count;
    int64_t p50, p90, p99, longest; /* by nearest rank */
};

struct clf_worker_load {
    uint32_t ring;
    int64_t seen, busy;  /* how long it was seen for, and how much of that was in turns */
    int64_t descheduled; /* of `busy` */
    size_t turns, fibers;
    uint64_t steals;
    const struct clf_turn *longest; /* or NULL */
};

struct clf_trace {
    int64_t threshold;
    struct clf_history history;
    struct clf_roles roles;
    struct clf_stretches stretches;
    struct clf_findings findings;
    struct clf_latencies *latencies; /* by their 99th percentiles, highest first */
    size_t latency_count;
    struct clf_worker_load *workers; /* by runtime and index */
    size_t worker_count;
};

/* Neither `trace` nor `flight` may move afterwards. */
void clf_trace_init(struct clf_trace *trace, const struct clf_flight *flight, int64_t threshold);
void clf_trace_deinit(struct clf_trace *trace);

#endif
