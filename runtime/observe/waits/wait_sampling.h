/* Limits how many stacks a worker takes for a wait profile, since each costs a system call.
 *
 * A span at least as long as the threshold is always taken. A shorter one is taken with probability
 * span / threshold, and is then given the threshold as its weight, so the totals have no bias. The
 * threshold adapts by a token bucket: `credit` grows at the profile's frequency, and each stack
 * spends some. The threshold doubles when credit runs out, and halves while there is plenty. */
#ifndef CLF_OBSERVE_WAITS_WAIT_SAMPLING_H
#define CLF_OBSERVE_WAITS_WAIT_SAMPLING_H

#include <stdint.h>

/* Zeroed, it takes every span. */
struct clf_wait_sampling {
    int64_t threshold;
    int64_t credit; /* CLF_SECOND for each stack that may be taken */
    int64_t credited_at;
};

/* Returns the weight of a span, or 0 to skip it. If the weight is more than the span's length,
 * *point gets an offset into the span, drawn uniformly. */
int64_t clf__wait_sampling_weigh(struct clf_wait_sampling *sampling, int64_t frequency, int64_t now,
                                 int64_t span, uint32_t random, int64_t *point);

#endif
