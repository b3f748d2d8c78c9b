/* How far the shares of two recordings of one program may differ: by the luck of sampling, and
 * by the drift that drift.h describes.
 *
 * A share is a weighted proportion, and its error follows from the squares of the samples' periods:
 * a few heavy samples say less than as many equal ones. A change's noise is a multiple of that
 * error. The multiples are such that the chances of all the changes to pass them by luck add up to
 * one small chance, which is Bonferroni's correction. That chance is divided in proportion to each
 * share's variance over both recordings together. So thousands of tiny functions, which cannot move
 * by many points, do not blind the test to a large one. */
#ifndef CLF_PROFILE_NOISE_H
#define CLF_PROFILE_NOISE_H

#include "profile/sides.h"
#include "profile/view.h"

enum {
    CLF_SELF,
    CLF_TOTAL,
    CLF_MEASURES
};

/* In percentage points. */
struct clf_uncertainty {
    double standard_error; /* of the change, from sampling alone */
    double noise;
};

struct clf_noise {
    struct clf_uncertainty (*of)[CLF_MEASURES]; /* for each function */
    /* The smallest changes that are beyond the noise: in any function, and in one that is new. */
    double visible_in_any, visible_in_new;
    double drift; /* in percent of a function's own weight; 0 if none was seen */
};

/* The views must have the same functions, and some weight. */
void clf_noise_init(struct clf_noise *noise, const struct clf_view views[CLF_SIDES]);
void clf_noise_deinit(struct clf_noise *noise);

/* The samples that pass through one frame of a flame graph. */
struct clf_frame_share {
    double period[CLF_SIDES], squares[CLF_SIDES];
    bool repeats_caller; /* they are all of its caller's samples, and so no further test */
    double noise;        /* the result */
};

/* Finds the noise of each, allowing for them all. `drift` is as in clf_noise. */
void clf_noise_of_frames(const struct clf_view views[CLF_SIDES], double drift,
                         struct clf_frame_share *frames, size_t count);

/* The noise of one share that is tested alone, in percentage points as `shares` are. */
double clf_noise_of_one(const struct clf_view views[CLF_SIDES], const double shares[CLF_SIDES]);

#endif
