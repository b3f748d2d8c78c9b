/* Drift is how much a function's cost differs between two runs although its code does not: a busy
 * machine slows some functions more than others. Two recordings cannot show it for any one
 * function. But a change to a program touches few of its heaviest functions, and drift touches them
 * all. So it is estimated from how far the median one moved, beyond what its sampling explains. */
#ifndef CLF_PROFILE_DRIFT_H
#define CLF_PROFILE_DRIFT_H

#include <stddef.h>

/* A function's self weight on the later side, over that on the earlier. */
struct clf_ratio {
    double logarithm;
    double variance; /* of the logarithm, from sampling */
};

/* Returns the standard deviation that drift adds to the logarithms, so 0.1 is about 10%; or 0 if
 * too few functions have enough samples to tell. Reorders `ratios`. */
double clf_estimate_drift(struct clf_ratio *ratios, size_t count);

#endif
