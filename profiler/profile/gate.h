/* The verdict of `diff --fail-above`, and what a reader must know to trust a comparison. */
#ifndef CLF_PROFILE_GATE_H
#define CLF_PROFILE_GATE_H

#include "profile/diff.h"

enum clf_gate_verdict {
    CLF_GATE_UNASKED,
    CLF_GATE_PASSED,
    CLF_GATE_FAILED,
    CLF_GATE_UNJUDGED, /* a side has lost its symbols */
};

struct clf_gate {
    enum clf_gate_verdict verdict;
    double threshold;
    const struct clf_change
        *culprit; /* if it failed: the function that grew most, of those that fail it */
    char *reason; /* a sentence; NULL if it was not asked, or passed with nothing to add */
    char **warnings;
    size_t warning_count;
};

/* `threshold` is in percentage points, or negative for no verdict. `names` are the inputs'. */
void clf_gate_init(struct clf_gate *gate, const struct clf_diff *diff, double threshold,
                   const char *const names[CLF_SIDES]);
void clf_gate_deinit(struct clf_gate *gate);

#endif
