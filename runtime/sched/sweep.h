/* The sweep: how a worker gives unused memory back to the kernel, whether it is busy or idle.
 * sweep.c has the design. */
#ifndef CLF_SCHED_SWEEP_H
#define CLF_SCHED_SWEEP_H

#include "base/compiler.h"
#include "sched/records.h"

struct clf_worker;

/* One worker's state. Zeroed, it has nothing to do. Times are of the monotonic clock. */
struct clf_sweep {
    int64_t look_at; /* a busy worker does nothing for the sweep before this */
    int64_t due_at;  /* when the next chore is due, or when one that is unfinished was left */

    int64_t trim_at;          /* when the next trim is due, or 0 */
    uint64_t spawns_and_ends; /* the worker's count of them, one interval before `trim_at` */
    bool is_releasing;        /* what a trim set aside is yet to be freed */

    int64_t pass_at; /* when the next pass is due, or 0 */
    bool is_in_pass;
    struct clf_record_cursor cursor;
    uint64_t step_is_of;    /* the id of a fiber that is partly shrunk, or 0 */
    unsigned step;          /* its next one; see shrink.h */
    int64_t began_at, cost; /* of the latest pass */
    uint64_t switches;      /* the worker's count of them at `began_at` */
    int64_t swept_before;   /* a fiber that has been parked since before this is already shrunk */
};

/* Reads the environment. Called once, before the first runtime starts. */
void clf__sweep_set_up(void);

/* For a busy worker, between turns. It may work for a short slice of time. */
void clf__sweep_while_busy(struct clf_worker *worker);

/* The same for a worker that is about to sleep. Returns when to call it again, or CLF_NEVER. */
int64_t clf__sweep_while_idle(struct clf_worker *worker, int64_t now);

/* Changes every few seconds while any worker runs fibers. */
extern CLF_HIDDEN _Atomic uint8_t clf__sweep_epoch;

__attribute__((cold)) void clf__sweep_shrink_now(clf_fiber *fiber);

/* For a migratable fiber that has left its stack, before any other worker can take it. */
static inline void clf__sweep_migratable(clf_fiber *fiber)
{
    if (CLF_UNLIKELY(fiber->swept_in != CLF_PEEK(clf__sweep_epoch)))
        clf__sweep_shrink_now(fiber);
}

#endif
