/* Two views, compared by shares of their own totals, so that the runs may differ in length. */
#ifndef CLF_PROFILE_DIFF_H
#define CLF_PROFILE_DIFF_H

#include "profile/matching.h"
#include "profile/noise.h"
#include "profile/tree.h"

/* With fewer samples on either side, the noise is not estimated. */
#define CLF_DIFF_SAMPLES_MIN 100

/* Equal shares of different totals may differ by this many points. */
#define CLF_ROUNDING 1e-9

/* How a function's self, or its total, changed. */
struct clf_shift {
    uint64_t weights[CLF_SIDES];
    double shares[CLF_SIDES]; /* in percent */
    double points;
    struct clf_uncertainty uncertainty;
    bool is_beyond_noise; /* up or down */
};

struct clf_change {
    const struct clf_function *function; /* for its name, object and file */
    struct clf_shift shifts[CLF_MEASURES];
};

struct clf_diff {
    struct clf_matching matching;
    struct clf_change *changes; /* of every function on either side, largest first */
    uint32_t count;
    bool has_one_unit; /* so that weights can be subtracted */
    /* If not, the inputs have too few samples or no counts, and all that tells of noise is 0. */
    bool knows_noise;
    double visible_in_any, visible_in_new, drift; /* as in clf_noise */
};

/* Both views must have some weight. */
void clf_diff_init(struct clf_diff *diff, const struct clf_view *before,
                   const struct clf_view *after);
void clf_diff_deinit(struct clf_diff *diff);

/* How the share of one frame of a flame graph changed, in percentage points. */
struct clf_frame_change {
    double points;
    double noise; /* or 0 if that is unknown */
};

/* Gives each node of both trees its change. The trees are of the matching's views. The caller frees
 * both arrays. */
void clf_diff_trees(const struct clf_diff *diff, const struct clf_tree trees[CLF_SIDES],
                    struct clf_frame_change *changes[CLF_SIDES]);

#endif
