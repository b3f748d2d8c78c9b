/* A worker's histogram of queueing delay: the time from when a fiber becomes runnable until it
 * runs.
 *
 * Reading the clock costs several switches, so only some fibers are *timed*. Whether one is, is
 * decided as it joins a queue, by chance alone: one in 2^shift. Its delay then counts 2^shift
 * times. So every bucket is an unbiased estimate of its true count, however the shift changes. Each
 * worker chooses its shift to time about a thousand fibers a second, which on a quiet one is all of
 * them.
 *
 * The fast paths draw no random number. The worker draws ahead which of its spawns and wakes is the
 * next to be timed, and counts down to it in its meter. It also draws a turn, at whose end it stops
 * (see pace.h), and times the fiber if that has yielded. Both gaps are geometric, and so may be
 * drawn again at any time. A timed fiber is never switched to directly: see CLF_TICKET_TIMED. */
#ifndef CLF_SCHED_DELAYS_H
#define CLF_SCHED_DELAYS_H

#include "base/compiler.h"
#include "sched/fiber.h"

#include <clearfiber/observe.h>

enum {
    CLF_DELAY_SHIFT_AT_START = 14 /* until the worker knows its rate of turns */
};

struct clf_delays {
    uint64_t timed_turn;  /* by the worker's count of switches */
    uint64_t timed_yield; /* the same of the latest such turn that has ended */
    uint64_t random;

    /* The shift is reviewed at the end of each *window* of time. */
    int64_t window_began_at;
    uint64_t window_began_after; /* the worker's count of switches */
    unsigned readings;           /* of the clock, in this window and at this shift */

    /* Any thread may read the rest. The sum is in microseconds, or a million fibers that were
     * always queued would make it wrap within hours. */
    _Atomic uint64_t buckets[CLF_DELAY_BUCKETS], samples, sum;
    uint64_t sum_remainder; /* in nanoseconds */
};

struct clf_worker;

/* On the worker's own thread, before it runs any fiber. */
void clf__delays_start(struct clf_worker *worker, int64_t now);

/* For a fiber at which the countdown has run out, before it is queued. */
__attribute__((cold)) void clf__delays_time_chosen(struct clf_worker *here, clf_fiber *fiber);

/* For a spawn or a wake by a thread that is not of the fiber's runtime. `serial` differs from one
 * call to the next, and stands in for a random number. */
void clf__delays_consider_remote(const struct clf_worker *worker, clf_fiber *fiber,
                                 uint64_t serial);

/* At the end of `timed_turn`. `yielder` is the fiber if it is to be queued again, or else NULL. */
__attribute__((cold)) void clf__delays_end_timed_turn(struct clf_worker *worker,
                                                      clf_fiber *yielder);

/* A timed fiber is about to run. */
__attribute__((cold)) void clf__delays_record(struct clf_worker *worker, clf_fiber *fiber);

/* Whenever the worker polls or becomes busy. A stop must follow, or be in progress. */
void clf__delays_review(struct clf_worker *worker, int64_t now);

#endif
