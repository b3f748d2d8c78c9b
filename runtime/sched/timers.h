/* A worker's timers: a hierarchical wheel, so that adding and removing one cost the same
 * however many are pending.
 *
 * Time is counted in ticks, read as digits of base 64. A timer lies in the level of the highest
 * digit in which its tick differs from the wheel's, in the slot for that digit. When the wheel
 * reaches a slot, its timers fire or move down. None fires early. */
#ifndef CLF_SCHED_TIMERS_H
#define CLF_SCHED_TIMERS_H

#include "base/clock.h"
#include "base/list.h"
#include "base/lock.h"

enum {
    CLF_TICK_SHIFT = 16, /* 65.5 microseconds */
    CLF_WHEEL_LEVELS = 8,
    CLF_WHEEL_SLOTS = 64,
};

struct clf_timer {
    struct clf_link link;
    uint64_t tick; /* 0 while it is in no wheel */
};

/* Zeroed, it is empty. The caller holds `lock`, except to read `count`: a migratable fiber
 * removes its timer from wherever it wakes. */
struct clf_timers {
    _Atomic size_t count;
    struct clf_lock lock;
    uint64_t now;
    uint64_t occupied[CLF_WHEEL_LEVELS];
    struct clf_list slots[CLF_WHEEL_LEVELS][CLF_WHEEL_SLOTS];
};

/* `instant` is above 0. */
void clf__timers_add(struct clf_timers *timers, struct clf_timer *timer, int64_t instant);

/* Does nothing to a timer that has fired. */
void clf__timers_remove(struct clf_timers *timers, struct clf_timer *timer);

/* When the wheel next needs advancing, which no timer precedes; or CLF_NEVER. */
int64_t clf__timers_next(const struct clf_timers *timers);

/* Moves the timers that are due at `instant` to `fired`, earliest first. */
void clf__timers_advance(struct clf_timers *timers, int64_t instant, struct clf_list *fired);

#endif
