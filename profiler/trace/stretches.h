/* Cuts each fiber's life into *stretches* of work, at its idle waits and where it labels a new
 * request, and decides which of them are requests. */
#ifndef CLF_TRACE_STRETCHES_H
#define CLF_TRACE_STRETCHES_H

#include "trace/roles.h"

struct clf_stretch {
    const struct clf_span *first, *end; /* from first->start until end->start */
    uint32_t fiber;
    uint32_t label; /* the first that the fiber set in it, or else the one that it had */
    uint8_t origin; /* private */
    bool has_own_label;
    bool has_waited; /* after its first turn */
    bool is_request;
    /* No request, since its jobs cannot be told apart; but a client's input led to its wake. */
    bool is_handed_on;
    bool is_cut;      /* it began before its first span, or goes on unseen after its last */
    bool is_going_on; /* at the flight's end */
};

struct clf_stretches {
    struct clf_stretch *items; /* by fiber, and then by time */
    size_t count, request_count;
};

void clf_stretches_init(struct clf_stretches *stretches, const struct clf_roles *roles);
void clf_stretches_deinit(struct clf_stretches *stretches);

static inline int64_t clf_stretch_length(const struct clf_stretch *stretch)
{
    return stretch->end->start - stretch->first->start;
}

#endif
