/* The clock that a worker reads to note when a fiber parked, which dumps show.
 *
 * Even CLOCK_MONOTONIC_COARSE is a noticeable part of the cost of a park. So a worker that parks
 * fibers at a very high rate caches its reading: once CLF_PARKS_BEFORE_CACHING parks in a row have
 * read the same tick, that reading is reused until the worker next polls or idles, or until time(),
 * which is cheaper still, shows another second. A reading is thus never more than a second old. */
#ifndef CLF_SCHED_PARK_CLOCK_H
#define CLF_SCHED_PARK_CLOCK_H

#include "base/clock.h"

enum {
    CLF_PARKS_BEFORE_CACHING = 256
};

/* Zeroed, it has nothing cached. */
struct clf_park_clock {
    int64_t reading;
    time_t cached_in; /* the value of time() while `reading` may be reused, or 0 */
    unsigned repeats; /* how many times in a row the clock has given that reading again */
};

static inline int64_t clf__park_clock_read(struct clf_park_clock *clock)
{
    if (clock->cached_in != 0 && time(NULL) == clock->cached_in)
        return clock->reading;
    int64_t now = clf__read_clock(CLOCK_MONOTONIC_COARSE);
    clock->repeats = now == clock->reading ? clock->repeats + 1 : 0;
    clock->cached_in = clock->repeats >= CLF_PARKS_BEFORE_CACHING ? time(NULL) : 0;
    return clock->reading = now;
}

static inline void clf__park_clock_expire(struct clf_park_clock *clock)
{
    clock->cached_in = 0;
}

#endif
