/* Load: how busy each worker has lately been, and what follows for where fibers should run. Only a
 * runtime of several workers measures it.
 *
 * A worker samples at each poll, and when it runs out of work. It charges the time since the last
 * sample to the fiber whose turn has just ended, as a profiler would. */
#ifndef CLF_SCHED_LOAD_H
#define CLF_SCHED_LOAD_H

#include "sched/fiber.h"

enum clf_measure {
    CLF_BUSY,     /* the part of the time in which it ran fibers */
    CLF_RUNNABLE, /* how many fibers were running or queued */
    /* How much of it a new connection could not have. A fiber that yields gives way on demand, so
     * it counts only by how long a newcomer would queue. A connection that has just been placed
     * counts a little, since its own load is yet to show. */
    CLF_DEMAND,
    CLF_MEASURES
};

/* Zeroed, it is that of a worker that has been idle. */
struct clf_load {
    /* Moving averages, in fixed point. Whoever moves or places a fiber adjusts them at once. */
    _Alignas(64) _Atomic int64_t averages[CLF_MEASURES];
    _Atomic int64_t averaged_at;
    _Atomic unsigned assigned; /* live fibers that clf__deal sent here */

    /* Only the worker's own thread uses the rest. */
    _Alignas(64) int64_t sums[CLF_MEASURES]; /* in nanoseconds, since `averaged_at` */
    uint64_t sampled_after;                  /* its count of switches */
    bool wants_review;                       /* a fiber has called clf_rebalance */
    struct clf_worker *lighter;              /* one with markedly less load, or NULL */
    int64_t reviewed_at;
};

struct clf_worker;

/* The worker has been busy since its `polled_at`. `last` had the latest turn, and is NULL if it has
 * ended, or may be running elsewhere. */
void clf__load_sample(struct clf_worker *worker, int64_t now, clf_fiber *last, bool has_yielded);

/* Queues a new connection's fiber on the worker that suits it best. */
void clf__deal(struct clf_worker *here, clf_fiber *fiber);

/* Keeps `assigned` right for a fiber that changes its worker. */
void clf__reassign(const clf_fiber *fiber, struct clf_worker *from, struct clf_worker *to);

/* For clf_rebalance: the worker to which the calling fiber must now move, or NULL. */
struct clf_worker *clf__load_choose_move(clf_fiber *self);

#endif
