/* Park and wake: the one primitive under every wait. task.h gives the protocol.
 *
 * A waiter is claimed only under its queue's lock, and a task whose wait fails takes that lock to
 * leave. So no claim can reach a later wait. A task that its queue woke never touches the object
 * again, and wakers wake only after unlocking, so the woken may free the object at once. */
#ifndef CLF_SCHED_WAIT_H
#define CLF_SCHED_WAIT_H

#include "base/clock.h"
#include "base/compiler.h"
#include "base/race.h"
#include "coro/coro.h"
#include "sched/worker.h"

/* A switch inside a callee would leave one more return for the CPU to mispredict. */
#define CLF_SWITCHES static inline __attribute__((always_inline))

void clf__suspend_keeping_fp(clf_fiber *self, void *how);

/* Goes to the worker, also from a coroutine nested in the fiber. */
CLF_SWITCHES void clf__suspend(clf_fiber *self, void *how)
{
    if (CLF_UNLIKELY(CLF_PEEK(clf__own_fp_in_use)))
        clf__suspend_keeping_fp(self, how);
    else
        clf_coro_suspend(self->coro, how);
}

int clf__park_in_general(struct clf_task *self, clf_deadline deadline);

/* The task is armed. Returns its claimant's result. */
CLF_SWITCHES int clf__park(struct clf_task *self, clf_deadline deadline)
{
    if (deadline.nanoseconds != CLF_NEVER || CLF_UNLIKELY(self->kind == CLF_THREAD))
        return clf__park_in_general(self, deadline);
    clf__suspend(clf__fiber_of(self), CLF_PARKED);
    return clf__task_result(self);
}

void clf__wake_in_general(struct clf_task *task, struct clf_worker *here);

/* The first step of every wake. */
static inline void clf__task_end_wait(struct clf_task *task)
{
    clf__emit_wake(task);
    CLF_POKE(task->reason, CLF_NOT_WAITING);
}

/* `task` has been claimed, or is NULL. `here` is the calling thread's worker, if it is one. */
static inline void clf__wake(struct clf_task *task, struct clf_worker *here)
{
    if (!task)
        return;
    clf__task_end_wait(task);
    if (CLF_UNLIKELY(!here || task->worker != here || task->kind != CLF_PINNED))
        clf__wake_in_general(task, here);
    else if (CLF_UNLIKELY(here->depth > 1 && here->depth > task->depth))
        clf__runq_push_urgent(&here->queue, clf__fiber_of(task));
    else
        clf__runq_push(&here->queue, clf__fiber_of(task));
}

static inline void clf__wake_all(const struct clf_list *claimed, struct clf_worker *here)
{
    for (struct clf_link *link = claimed->first, *next; link; link = next) {
        next = link->next;
        clf__wake(CLF_CONTAINER(link, struct clf_task, link), here);
    }
}

static inline struct clf_worker *clf__here(void)
{
    struct clf_task *task = clf__running_task();
    return task ? task->worker : NULL;
}

/* Takes `waiter` off its queue, whose lock is held, and claims its task. NULL if that fails. */
static inline struct clf_task *clf__waiter_claim(struct clf_list *waiters,
                                                 struct clf_waiter *waiter, int result)
{
    struct clf_task *task = waiter->task;
    clf__list_remove(waiters, &waiter->link);
    waiter->task = NULL;
    return clf__task_claim(task, result) ? task : NULL;
}

/* Claims the first task that can be, or gives NULL. `data` gets its waiter's, unless NULL. */
static inline struct clf_task *clf__waiters_claim_one(struct clf_list *waiters, int result,
                                                      void **data)
{
    while (waiters->first) {
        struct clf_waiter *waiter = clf__waiter_at(waiters->first);
        if (data)
            *data = waiter->data;
        struct clf_task *task = clf__waiter_claim(waiters, waiter, result);
        if (CLF_LIKELY(task))
            return task;
    }
    return NULL;
}

static inline void clf__waiters_claim_all(struct clf_list *waiters, int result,
                                          struct clf_list *claimed)
{
    for (struct clf_task *task; (task = clf__waiters_claim_one(waiters, result, NULL));)
        clf__list_append(claimed, &task->link);
}

/* Claims every waiter with success, unlocks the queue, and wakes them. */
void clf__waitq_release_all(struct clf_waitq *queue, struct clf_worker *here);

/* For a task whose wait was not ended by this queue. Takes the lock. */
void clf__waiter_leave(struct clf_lock *lock, struct clf_list *waiters, struct clf_waiter *waiter);

static inline bool clf__wait_gave_up(int result)
{
    return result == -ETIMEDOUT || result == -ECANCELED;
}

struct clf_wait {
    struct clf_task *self;
    enum clf_wait_reason reason;
    const void *awaited;
    clf_deadline deadline;
    void *data;
};

/* Waits at the back of `waiters`. `lock` is held on entry, and released. */
CLF_SWITCHES int clf__wait_on(struct clf_lock *lock, struct clf_list *waiters, struct clf_wait wait)
{
    struct clf_waiter waiter = {.task = wait.self, .data = wait.data};
    int result = clf__task_arm(wait.self, wait.reason, wait.awaited, wait.deadline);
    if (CLF_LIKELY(result == 0))
        clf__list_append(waiters, &waiter.link);
    clf__unlock(lock);
    if (CLF_UNLIKELY(result != 0))
        return result;
    result = clf__park(wait.self, wait.deadline);
    if (CLF_UNLIKELY(clf__wait_gave_up(result)))
        clf__waiter_leave(lock, waiters, &waiter);
    return result;
}

/* The same, for an object that starts with its queue, and needs no more speed than a call. */
int clf__waitq_wait(struct clf_waitq *queue, struct clf_task *self, enum clf_wait_reason reason,
                    clf_deadline deadline);

#endif
