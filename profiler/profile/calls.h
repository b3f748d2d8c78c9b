/* A view's calls. With recursion, a sample may have one call on its stack many times, so each
 * call has two weights, and each counts a sample at most once for a function. */
#ifndef CLF_PROFILE_CALLS_H
#define CLF_PROFILE_CALLS_H

#include "profile/view.h"

struct clf_call {
    uint32_t from; /* a location if by site, and else a function */
    uint32_t to;   /* a function */
    /* Samples in which it leaves the caller's innermost occurrence: with the caller's self, these
     * add up to the caller's total. */
    struct clf_weight leaving;
    /* Samples in which it enters the callee's outermost occurrence: with those that the callee
     * is the root of, these add up to the callee's total. */
    struct clf_weight entering;
};

struct clf_calls {
    struct clf_call
        *calls; /* by their callers' functions; those with neither weight are left out */
    uint32_t count;
    uint32_t *first;            /* for each function, and one more: where its calls begin */
    struct clf_weight *as_root; /* for each function */
    struct clf_weight *self_at; /* for each location */
    bool a_root_is_called;
};

void clf_calls_init(struct clf_calls *calls, const struct clf_view *view, bool by_site);
void clf_calls_deinit(struct clf_calls *calls);

#endif
