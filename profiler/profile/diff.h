/* Two views, compared by shares of their own totals, so that the runs may differ in length. */
#ifndef CLF_PROFILE_DIFF_H
#define CLF_PROFILE_DIFF_H

#include "profile/tree.h"

enum {
    CLF_BEFORE,
    CLF_AFTER,
    CLF_SIDES
};

struct clf_change {
    const char *name;
    double self[CLF_SIDES], total[CLF_SIDES]; /* in percent */
};

struct clf_diff {
    const struct clf_view *views[CLF_SIDES];
    struct clf_change *changes; /* of every function on either side, largest first */
    uint32_t count;
};

void clf_diff_init(struct clf_diff *diff, const struct clf_view *before,
                   const struct clf_view *after);
void clf_diff_deinit(struct clf_diff *diff);

/* By how many percentage points the function's self or total share grew, whichever is more. */
double clf_change_growth(const struct clf_change *change);

/* Returns the function that grew most, if it grew by more than `limit` points; or NULL. */
const struct clf_change *clf_diff_growth_above(const struct clf_diff *diff, double limit);

/* Gives each node of both trees its stack's change in share. The caller frees both arrays. */
void clf_diff_trees(const struct clf_diff *diff, const struct clf_tree trees[CLF_SIDES],
                    double *changes[CLF_SIDES]);

#endif
