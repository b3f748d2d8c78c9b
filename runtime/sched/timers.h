/* A worker's timers: a hierarchical wheel, so that adding and removing one cost the same
 * however many are pending.
 *
 * Time is counted in ticks, read as digits of base 64. The wheel has one level for each digit. A
 * timer's level is the highest digit in which its tick differs from the wheel's `now`, and its slot
 * is the value of that digit. When `now` reaches a slot, each timer there fires or moves to a lower
 * level. No timer fires early.
 *
 * Nearly every deadline is met, and the fiber's next one is later. So a timer may stay in the wheel
 * while its owner disables or postpones it, by a plain store to `due`. The wheel reads `due` again
 * whenever it reaches the timer's slot, and only then moves or drops the timer. */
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
    uint64_t tick; /* its place in the wheel, which is no later than `due`; 0 while it is in none */
    _Atomic int64_t due; /* 0 while it is disabled; firing leaves it as it is */
    struct clf_link link;
};

/* The first tick that is not before `instant`, which must be above 0. */
static inline uint64_t clf__tick_of(int64_t instant)
{
    return (((uint64_t)instant - 1) >> CLF_TICK_SHIFT) + 1;
}

/* A zeroed wheel is empty. Callers hold `lock` for everything but reading the counts. The lock is
 * for the wheel of migratable fibers: each removes its timer from whichever thread it wakes on, and
 * any worker may advance it. */
struct clf_timers {
    _Atomic size_t count;   /* disabled timers included */
    _Atomic size_t enabled; /* those that are not disabled */
    struct clf_lock lock;
    uint64_t now;                        /* in ticks */
    uint64_t occupied[CLF_WHEEL_LEVELS]; /* a bit for each slot that has timers */
    struct clf_list slots[CLF_WHEEL_LEVELS][CLF_WHEEL_SLOTS];
};

/* These two need no lock, but only the thread that advances the wheel may call them. This one
 * enables a timer that is disabled. It returns false, having changed nothing, unless the wheel will
 * reach the timer by `instant`. */
static inline bool clf__timer_postpone(struct clf_timers *timers, struct clf_timer *timer,
                                       int64_t instant)
{
    if (timer->tick - 1 >= clf__tick_of(instant))
        return false;
    CLF_POKE(timer->due, instant);
    CLF_POKE(timers->enabled, CLF_PEEK(timers->enabled) + 1);
    return true;
}

static inline void clf__timer_disable(struct clf_timers *timers, struct clf_timer *timer)
{
    if (CLF_PEEK(timer->due) == 0)
        return;
    CLF_POKE(timer->due, 0);
    if (timer->tick != 0) /* it has not fired */
        CLF_POKE(timers->enabled, CLF_PEEK(timers->enabled) - 1);
}

/* Every `instant` is in nanoseconds of the monotonic clock. This one must be above 0. */
void clf__timers_add(struct clf_timers *timers, struct clf_timer *timer, int64_t instant);

/* Disables the timer, and takes it out of the wheel if it is there. */
void clf__timers_remove(struct clf_timers *timers, struct clf_timer *timer);

/* When the wheel next needs advancing, or CLF_NEVER. No timer is due before then. */
int64_t clf__timers_next(const struct clf_timers *timers);

/* Calls `visit` for each timer that was due before `instant`, and has yet to fire. It looks only at
 * the slots that the wheel is late for, and at the next tick's. */
void clf__timers_visit_overdue(const struct clf_timers *timers, int64_t instant,
                               void (*visit)(const struct clf_timer *timer, void *context),
                               void *context);

/* Moves the timers that are due at `instant` to `fired`, earliest first. */
void clf__timers_advance(struct clf_timers *timers, int64_t instant, struct clf_list *fired);

#endif
