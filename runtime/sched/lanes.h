/* The part of a run queue that holds fibers of high or low priority, and those dealt to its worker.
 * A *lane* is a FIFO list, for one priority and one answer to who may take a fiber from it. The
 * queue's lock guards them.
 *
 * High fibers go first, but after CLF_SHARE - 1 turns in a row they give one to the others. Of the
 * others' turns, a low fiber gets one in CLF_SHARE, unless that would be too much time: see
 * pace.c. */
#ifndef CLF_SCHED_LANES_H
#define CLF_SCHED_LANES_H

#include "base/compiler.h"
#include "sched/fiber.h"

enum {
    CLF_PRIORITIES = 3,
    CLF_SHARE = 32,
};

/* Who may take a queued fiber, besides the queue's owner. */
enum clf_hold {
    CLF_BOUND, /* nobody */
    CLF_DEALT, /* a worker that relieves the owner; see relief.h */
    CLF_FREE,  /* any thief */
    CLF_HOLDS
};

/* Zeroed, it is empty. Normal fibers are here only if they are dealt. */
struct clf_lanes {
    /* These may be read without the lock. */
    _Atomic uint32_t count, dealt, by_priority[CLF_PRIORITIES];

    /* Only the queue's owner writes these, and it may read them without the lock. */
    bool low_is_due;
    unsigned high_streak; /* high turns in a row, while another fiber waited */
    uint64_t high_turns;
    uint64_t after_high_turn; /* the worker's count of switches once the latest had ended */

    struct clf_list lists[CLF_PRIORITIES][CLF_HOLDS];
};

/* How many high fibers of the process wait for a mutex. */
extern CLF_HIDDEN _Atomic unsigned clf__high_mutex_waiters;

/* The priority with which a fiber is queued. A low one that holds or awaits a mutex is raised, so
 * that nobody waits for that mutex at a low fiber's pace. */
static inline unsigned clf__fiber_rank(const clf_fiber *fiber)
{
    if (fiber->task.priority != CLF_PRIORITY_LOW || fiber->mutexes == 0)
        return fiber->task.priority;
    return CLF_PEEK(clf__high_mutex_waiters) ? CLF_PRIORITY_HIGH : CLF_PRIORITY_NORMAL;
}

void clf__lanes_add(struct clf_lanes *lanes, clf_fiber *fiber, unsigned rank, enum clf_hold hold);

/* Removes the first fiber of a lane that is not empty. */
clf_fiber *clf__lanes_remove(struct clf_lanes *lanes, unsigned rank, enum clf_hold hold);

/* The hold of that priority's oldest fiber, among holds from `first` on; or CLF_HOLDS. */
enum clf_hold clf__lanes_oldest(const struct clf_lanes *lanes, unsigned rank, enum clf_hold first);

/* Which priority has the owner's next turn. `switches` is its worker's count. */
unsigned clf__lanes_choose(struct clf_lanes *lanes, bool has_normal, uint64_t switches);

#endif
