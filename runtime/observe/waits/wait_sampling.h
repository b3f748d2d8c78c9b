/* Keeps a worker to a wait profile's frequency, since each stack costs a system call.
 * A span shorter than the threshold is taken with probability span / threshold, and then weighs as
 * the threshold, which has no bias. The threshold doubles when credit runs out, and halves while
 * there is plenty. */
#ifndef CLF_OBSERVE_WAITS_WAIT_SAMPLING_H
#define CLF_OBSERVE_WAITS_WAIT_SAMPLING_H

#include <stdint.h>

/* Zeroed, it takes every span. */
struct clf_wait_sampling {
    int64_t threshold;
    int64_t credit; /* in stacks, times nanoseconds a second */
    int64_t credited_at;
};

/* Returns the weight of a span, or 0 to pass it over. If that is not the span's own length, *point
 * gets an instant within it, drawn evenly. */
int64_t clf__wait_sampling_weigh(struct clf_wait_sampling *sampling, int64_t frequency, int64_t now,
                                 int64_t span, uint32_t random, int64_t *point);

#endif
