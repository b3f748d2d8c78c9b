/* Notices that one side of a comparison lacks symbols that the other has. Its functions would
 * otherwise seem to have vanished, and nameless ones to have grown from nothing. */
#ifndef CLF_PROFILE_LOST_NAMES_H
#define CLF_PROFILE_LOST_NAMES_H

#include "profile/matching.h"

struct clf_lost_names {
    double share;       /* the percentage of the weight that is affected; 0 if nothing is lost */
    int side;           /* which lacks them */
    const char *object; /* or NULL */
    bool only_inlined; /* it has the symbols, but not the debug info that names inlined functions */
};

/* Finds the largest loss. With `allows_for_noise`, one that sampling could explain is none. */
struct clf_lost_names clf_find_lost_names(const struct clf_matching *matching,
                                          bool allows_for_noise);

/* The percentage of a side's weight that was spent in functions that are compared only by object.
 */
double clf_pooled_share(const struct clf_matching *matching, int side);

#endif
