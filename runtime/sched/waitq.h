/* A queue of waiting tasks. wait.h has the operations. */
#ifndef CLF_SCHED_WAITQ_H
#define CLF_SCHED_WAITQ_H

#include "sched/task.h"

/* Zeroed, it is empty. The lock also guards the object that holds the queue. */
struct clf_waitq {
    struct clf_lock lock;
    struct clf_list waiters;
};

/* One task's place in one queue, on that task's stack. */
struct clf_waiter {
    struct clf_link link;
    struct clf_task *task; /* NULL once it is off the queue */
    void *data;            /* for the object's own use */
};

static inline struct clf_waiter *clf__waiter_at(struct clf_link *link)
{
    return (struct clf_waiter *)(void *)link;
}

/* Views a public opaque object as its private struct. */
#define CLF_DEFINE_VIEW(public_type, private_type)                                \
    _Static_assert(sizeof(private_type) <= sizeof(public_type), "it must fit");   \
    static inline __typeof__(private_type) *view(__typeof__(public_type) *object) \
    {                                                                             \
        return (void *)object;                                                    \
    }

#endif
