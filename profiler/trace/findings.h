/* Finds the delays, gives each its main cause, and groups them by it. */
#ifndef CLF_TRACE_FINDINGS_H
#define CLF_TRACE_FINDINGS_H

#include "trace/blame.h"
#include "trace/stretches.h"

/* A slow request; or, outside any request, one long wait or a turn that has not ended. */
struct clf_delay {
    struct clf_stretch stretch;
    int64_t running, queued, parked; /* they add up to its length */
    bool may_be_shorter;             /* see may_start_later */
    uint32_t finding;                /* its index, or CLF_NO_INDEX if it was not traced */
};

struct clf_trace_finding {
    struct clf_culprit cause;
    size_t requests, others; /* that it delayed */
    /* The rest is of the longest of those delays. For a held worker, it is of the longest request
     * that waited for it. */
    size_t delay;
    struct clf_share share;
    uint32_t handovers;
    /* QUEUE, UNEVEN: what the worker did meanwhile, and the idlest other of its runtime. */
    struct clf_crowd {
        size_t turns;
        uint32_t fiber, label; /* one of the kind of fiber that ran for longest */
        uint32_t idlest;       /* a ring, or CLF_NO_INDEX */
        double idlest_load;
    } crowd;
};

struct clf_findings {
    struct clf_delay *delays; /* longest first */
    size_t delay_count, slow_requests, untraced;
    struct clf_trace_finding *items; /* by their longest delays */
    size_t count;
    struct clf_delay longest; /* of all requests, slow or not; if there is any */
};

/* A delay is at least `threshold` nanoseconds long. */
void clf_findings_init(struct clf_findings *findings, const struct clf_roles *roles,
                       const struct clf_stretches *stretches, int64_t threshold);
void clf_findings_deinit(struct clf_findings *findings);

#endif
