/* A view's weight over time: each path's samples, summed in slices of equal length.
 *
 * Slice n holds the times from n lengths up to n + 1, counted as --time counts them. So any run of
 * slices has exactly the samples that --time keeps for the same range. */
#ifndef CLF_PROFILE_TIMELINE_H
#define CLF_PROFILE_TIMELINE_H

#include "profile/view.h"

/* docs/timeline.md states this. */
#define CLF_SLICES_MAX 5000

struct clf_slice {
    uint64_t number;
    struct clf_weight weight;
};

struct clf_timeline {
    uint64_t slice_length; /* in nanoseconds: 1, 2 or 5 times a power of ten */
    /* The slices that the profile's samples span. They are the same in every view of it. */
    uint64_t first_slice, slice_count;
    struct clf_slice *slices; /* each path's that have samples, in order of time */
    size_t *first_of;         /* for each path and one more: the index of its first slice */
};

/* Fails, and needs no deinit, unless the profile logged the time of every sample of the view. */
bool clf_timeline_init(struct clf_timeline *timeline, const struct clf_view *view);
void clf_timeline_deinit(struct clf_timeline *timeline);

#endif
