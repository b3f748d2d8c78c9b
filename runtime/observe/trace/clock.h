/* CLOCK_MONOTONIC for one thread, at the cost of reading the CPU's counter.
 *
 * It reads the kernel's clock once a millisecond, and in between extrapolates by the counter, whose
 * rate it measures as it goes. Until two measurements in a row agree, it reads the kernel's clock
 * every time. So a counter that jumps or changes its rate cannot put it out by more than that
 * millisecond. Its readings never decrease. */
#ifndef CLF_OBSERVE_TRACE_CLOCK_H
#define CLF_OBSERVE_TRACE_CLOCK_H

#include "base/compiler.h"
#include "context.h"

/* Zeroed, it is ready for use. */
struct clf_fast_clock {
    int64_t latest;
    int64_t base; /* the kernel's time at `base_ticks` */
    uint64_t base_ticks;
    uint64_t span;  /* for how many ticks after that it extrapolates */
    uint64_t rate;  /* nanoseconds in 2^32 ticks, as last measured */
    bool is_steady; /* the measurement before agreed */
    int64_t measured_from;
    uint64_t measured_from_ticks;
};

int64_t clf__fast_clock_set(struct clf_fast_clock *clock);

/* `ticks` has just been read. */
static inline int64_t clf__fast_clock_at(struct clf_fast_clock *clock, uint64_t ticks)
{
    uint64_t elapsed = ticks - clock->base_ticks;
    int64_t now = CLF_LIKELY(elapsed < clock->span)
                      ? clock->base + (int64_t)(elapsed * clock->rate >> 32)
                      : clf__fast_clock_set(clock);
    return clock->latest = now > clock->latest ? now : clock->latest;
}

static inline int64_t clf__fast_clock_read(struct clf_fast_clock *clock)
{
    return clf__fast_clock_at(clock, clf__ticks());
}

#endif
