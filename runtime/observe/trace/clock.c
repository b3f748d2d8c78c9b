#include "observe/trace/clock.h"

#include "base/clock.h"

#define SPAN_NS CLF_MILLISECOND
#define MEASUREMENT_NS (10 * CLF_MILLISECOND)
#define READING_NS_MAX 500 /* a reading that took longer was interrupted */

enum {
    RATE_TOLERANCE = 4096 /* one part in this many */
};

static void measure(struct clf_fast_clock *clock)
{
    int64_t elapsed = clock->base - clock->measured_from;
    uint64_t ticks = clock->base_ticks - clock->measured_from_ticks;
    if (elapsed < MEASUREMENT_NS)
        return;
    /* Not in floating point, which would set the flags of whichever fiber is running. Nor in 128
     * bits: that calls libgcc, which may have no landing pads for BTI. */
    for (; elapsed > UINT32_MAX; elapsed /= 2)
        ticks /= 2;
    uint64_t rate = ticks ? ((uint64_t)elapsed << 32) / ticks : 0;
    uint64_t change = rate > clock->rate ? rate - clock->rate : clock->rate - rate;
    clock->is_steady = change < rate / RATE_TOLERANCE;
    clock->rate = rate;
    clock->measured_from = clock->base;
    clock->measured_from_ticks = clock->base_ticks;
}

int64_t clf__fast_clock_set(struct clf_fast_clock *clock)
{
    uint64_t before = clf__ticks();
    int64_t now = clf__now();
    uint64_t taken = clf__ticks() - before;
    clock->span = 0;
    if (taken > clf__ticks_in(READING_NS_MAX))
        return now;
    clock->base = now;
    clock->base_ticks = before + taken / 2;
    measure(clock);
    if (clock->is_steady)
        clock->span = ((uint64_t)SPAN_NS << 32) / clock->rate;
    return now;
}
