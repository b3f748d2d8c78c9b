#include "observe/waits/wait_sampling.h"

#include <clearfiber/deadline.h>

enum {
    THRESHOLD_MIN_NS = 1000,
    CREDIT_INTERVAL_NS = 20000000,
    DOUBLINGS_PER_SECONDS_CREDIT = 32,
};

static int64_t at_most(int64_t value, int64_t limit)
{
    return value < limit ? value : limit;
}

/* Up to one second's worth of credit builds up, so that a burst of waits is still counted
 * exactly. */
static void earn_credit(struct clf_wait_sampling *sampling, int64_t frequency, int64_t now)
{
    int64_t elapsed = at_most(now - sampling->credited_at, CLF_SECOND);
    if (elapsed < CREDIT_INTERVAL_NS)
        return;
    sampling->credited_at = now;
    sampling->credit = at_most(sampling->credit + elapsed * frequency, CLF_SECOND * frequency);
    if (sampling->credit > CLF_SECOND * frequency / 2)
        sampling->threshold >>= elapsed / CREDIT_INTERVAL_NS;
}

static void spend_credit(struct clf_wait_sampling *sampling, int64_t frequency)
{
    if ((sampling->credit -= CLF_SECOND) >= 0)
        return;
    sampling->threshold = sampling->threshold < THRESHOLD_MIN_NS
                              ? THRESHOLD_MIN_NS
                              : at_most(2 * sampling->threshold, INT64_MAX / 2);
    sampling->credit = CLF_SECOND * frequency / DOUBLINGS_PER_SECONDS_CREDIT;
}

int64_t clf__wait_sampling_weigh(struct clf_wait_sampling *sampling, int64_t frequency, int64_t now,
                                 int64_t span, uint32_t random, int64_t *point)
{
    earn_credit(sampling, frequency, now);
    int64_t weight = span;
    if (span < sampling->threshold) {
        /* Integer arithmetic only, since a fiber may have unmasked floating-point exceptions. */
        __extension__ typedef unsigned __int128 wide;
        weight = sampling->threshold;
        *point = (int64_t)((wide)random * (uint64_t)weight >> 32);
        if (*point >= span)
            return 0;
    }
    spend_credit(sampling, frequency);
    return weight;
}
