/* A worker's pace: after which turns it *stops* in its loop, and at which stops it polls.
 *
 * It polls for timers and I/O once a period has passed. A turn's length cannot be foreseen, so
 * while anything waits for a poll, the worker reads the CPU's counter of time between turns: after
 * each, or after every second one while they are so short that the reading would be felt. Otherwise
 * it only stops once in CLF_STOP_INTERVAL turns. */
#ifndef CLF_SCHED_PACE_H
#define CLF_SCHED_PACE_H

#include "base/compiler.h"
#include "context.h"
#include "sched/events.h"

#define CLF_POLL_PERIOD_NS (50 * CLF_MICROSECOND)

enum {
    CLF_STOP_INTERVAL = 64
};

/* Turns are counted by the worker's `switches`, and times are in clf__ticks. */
struct clf_pace {
    /* From this count on, the end of a turn must call clf__pace_goes_on. Any thread may zero it. */
    _Atomic uint64_t limit;
    uint64_t next_stop;
    uint64_t polled_at, period; /* the period is 0 while a poll is wanted at once */
    uint64_t stopped_at;        /* when the latest stop began */
    unsigned stride;            /* turns between two readings */
    bool turns_are_short;
    bool serves_high; /* a fiber of high priority has run here */
    uint64_t polled_after;

    uint64_t low_due_after, low_overdue_after; /* counts of turns that were not high */
    uint64_t low_granted_at;                   /* 0 unless the latest stop gave low fibers a turn */
    uint64_t low_rests_until;

    /* For clf_yield_if_due. */
    uint64_t slice_of; /* the turn that is being timed, plus 1 */
    uint64_t slice_began_at, slice_read_at;
    unsigned unread_calls; /* how many more may skip the reading */
};

struct clf_worker;

static inline bool clf__pace_poll_is_due(const struct clf_pace *pace, uint64_t ticks)
{
    return ticks - pace->polled_at >= pace->period; /* also if the counter went back */
}

/* Returns false, leaving the limit 0, if the events of a turn have subscribers. */
static inline bool clf__pace_set_limit(struct clf_pace *pace, uint64_t limit)
{
    /* Store, and then look: a subscriber that we miss zeroes the limit after this store. */
    CLF_POKE(pace->limit, limit);
    atomic_signal_fence(memory_order_seq_cst); /* see clf__fence_every_thread */
    if (!CLF_IS_OBSERVED(CLF_TURN_EVENTS))
        return true;
    pace->next_stop = 0; /* which spares clf__pace_goes_on a reading of the time */
    CLF_POKE(pace->limit, 0);
    return false;
}

/* Whether the next turn may begin without a stop. `switches` includes the turn that is ending. */
static inline bool clf__pace_goes_on(struct clf_pace *pace, uint64_t switches)
{
    if (CLF_LIKELY(switches < CLF_PEEK(pace->limit)))
        return true;
    uint64_t limit = switches + pace->stride;
    return switches < pace->next_stop && !clf__pace_poll_is_due(pace, clf__ticks()) &&
           clf__pace_set_limit(pace, limit < pace->next_stop ? limit : pace->next_stop);
}

/* For the worker's own thread: it stops when the turn in progress ends, and plans anew. */
static inline void clf__pace_stop_soon(struct clf_pace *pace)
{
    pace->next_stop = 0;
    CLF_POKE(pace->limit, 0);
}

/* The same, if it reads the time too seldom. For when something begins to wait for a poll. */
static inline void clf__pace_keep_time(struct clf_pace *pace)
{
    if (CLF_UNLIKELY(pace->stride > 2))
        clf__pace_stop_soon(pace);
}

void clf__pace_note_poll(struct clf_worker *worker);

/* Ends a stop, and plans the next. Returns whether the events of a turn have subscribers. */
bool clf__pace_plan(struct clf_worker *worker);

#endif
