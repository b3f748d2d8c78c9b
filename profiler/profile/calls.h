/* The edges of a view's call graph. With recursion, one function may be on a sample's stack many
 * times. So each call has two weights, and each of them counts a sample at most once per function.
 */
#ifndef CLF_PROFILE_CALLS_H
#define CLF_PROFILE_CALLS_H

#include "profile/view.h"

struct clf_call {
    uint32_t from; /* a location if `by_site` was set, and else a function */
    uint32_t to;   /* a function */
    /* Samples in which the caller's innermost occurrence makes this call. Summed over its calls,
     * plus its self weight, these give the caller's total. */
    struct clf_weight leaving;
    /* Samples in which this call enters the callee's outermost occurrence. Summed over the calls
     * to it, plus its weight as a root, these give the callee's total. */
    struct clf_weight entering;
};

struct clf_calls {
    /* Grouped by the calling function. Calls with neither weight are left out. */
    struct clf_call *calls;
    uint32_t count;
    uint32_t *first;            /* for each function, and one more: where its calls begin */
    struct clf_weight *as_root; /* for each function */
    struct clf_weight *self_at; /* for each location */
    bool a_root_is_called;
};

void clf_calls_init(struct clf_calls *calls, const struct clf_view *view, bool by_site);
void clf_calls_deinit(struct clf_calls *calls);

#endif
