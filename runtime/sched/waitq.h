/* Wait lists. A wait list holds the tasks that wait for one object, such as a mutex, a channel or a
 * fiber's end, and is guarded by that object's lock. wait.h has the operations that park and
 * wake. */
#ifndef CLF_SCHED_WAITQ_H
#define CLF_SCHED_WAITQ_H

#include "base/invariant.h"
#include "sched/task.h"

/* A wait list with its lock, which also guards the object that holds it. Zeroed, it is empty. */
struct clf_waitq {
    struct clf_lock lock;
    struct clf_list waiters;
};

/* One task's entry in one wait list. */
struct clf_waiter {
    struct clf_link link;
    struct clf_task *task; /* set to NULL when a waker takes the entry off the list */
    void *data;            /* for the object's own use */
};

static inline struct clf_waiter *clf__waiter_at(struct clf_link *link)
{
    return (struct clf_waiter *)(void *)link;
}

/* The validator. `incoming` is a waiter that is about to be added, or NULL. The caller of these,
 * and of the three operations after them, holds the list's lock. */
void clf__waiters_validate(const struct clf_list *waiters, const struct clf_waiter *incoming);
void clf__waiters_validate_removal(const struct clf_list *waiters, const struct clf_waiter *waiter);

static inline void clf__waiters_append(struct clf_list *waiters, struct clf_waiter *waiter)
{
    CLF_VALIDATE(clf__waiters_validate(waiters, waiter));
    clf__list_append(waiters, &waiter->link);
}

/* With `previous` NULL, at the front. */
static inline void clf__waiters_insert_after(struct clf_list *waiters, struct clf_link *previous,
                                             struct clf_waiter *waiter)
{
    CLF_VALIDATE(clf__waiters_validate(waiters, waiter));
    clf__list_insert_after(waiters, previous, &waiter->link);
}

static inline void clf__waiters_remove(struct clf_list *waiters, struct clf_waiter *waiter)
{
    CLF_VALIDATE(clf__waiters_validate_removal(waiters, waiter));
    clf__list_remove(waiters, &waiter->link);
}

/* Defines view(), which casts a public opaque object to the private struct that it holds. */
#define CLF_DEFINE_VIEW(public_type, private_type)                                \
    _Static_assert(sizeof(private_type) <= sizeof(public_type), "it must fit");   \
    static inline __typeof__(private_type) *view(__typeof__(public_type) *object) \
    {                                                                             \
        return (void *)object;                                                    \
    }

#endif
