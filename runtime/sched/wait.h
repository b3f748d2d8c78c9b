/* Park and wake: the one primitive under every wait. task.h defines the steps of a wait (arm,
 * claim, wake, park), and waitq.h the wait lists. Two rules make them safe to use together:
 *
 *   - A waker claims a waiter only under its list's lock, and a task whose wait timed out or was
 *     cancelled takes that lock to remove its waiter. So a late waker cannot claim the task's next
 *     wait by mistake.
 *   - A waker wakes only after it has unlocked, and a task that was woken from a list never touches
 *     that list again. So the woken task may free the object at once.
 *
 * Functions named `_in_general` handle every case, and are what the inline fast paths fall back
 * on. */
#ifndef CLF_SCHED_WAIT_H
#define CLF_SCHED_WAIT_H

#include "base/clock.h"
#include "base/compiler.h"
#include "base/invariant.h"
#include "base/race.h"
#include "sched/turn.h"
#include "sched/worker.h"

int clf__park_in_general(struct clf_task *self, clf_deadline deadline);

/* Puts a fiber's timer into its worker's wheel, or moves it there. */
void clf__fiber_set_timer(clf_fiber *self, int64_t instant);

/* Takes it out of that worker's wheel, under the wheel's lock. */
void clf__fiber_remove_timer(clf_fiber *fiber, struct clf_worker *worker);

/* The same, but takes no lock if it is in no wheel. */
static inline void clf__fiber_drop_timer(clf_fiber *fiber, struct clf_worker *worker)
{
    if (CLF_UNLIKELY(fiber->timer.tick != 0))
        clf__fiber_remove_timer(fiber, worker);
}

/* For the running fiber. Release: a sweep that sees it pinned must also see which worker now runs
 * it, or its last worker's sweep could shrink the stack under it. */
static inline void clf__fiber_pin(clf_fiber *self)
{
    __atomic_store_n(&self->task.kind, CLF_PINNED, __ATOMIC_RELEASE);
}

/* By the time that a parked fiber runs again, its wait must have been both claimed and woken. */
static inline void clf__task_validate_resumed(const struct clf_task *self)
{
    CLF_INVARIANT(!(CLF_PEEK(self->state) & CLF_ARMED) && CLF_PEEK(self->reason) == CLF_NOT_WAITING,
                  "wait", "a parked fiber runs without having been woken");
}

/* Waits until the task, which has armed itself, is woken. Returns the result that the claim set. */
CLF_SWITCHES int clf__park(struct clf_task *self, clf_deadline deadline)
{
    if (CLF_UNLIKELY(self->kind != CLF_PINNED))
        return clf__park_in_general(self, deadline);
    clf_fiber *fiber = clf__fiber_of(self);
    if (deadline.nanoseconds != CLF_NEVER &&
        CLF_UNLIKELY(
            !clf__timer_postpone(&self->worker->timers, &fiber->timer, deadline.nanoseconds)))
        clf__fiber_set_timer(fiber, deadline.nanoseconds);
    clf__leave_parked(fiber, true);
    self = clf__running_task();
    clf__timer_disable(&self->worker->timers, &clf__fiber_of(self)->timer);
    CLF_VALIDATE(clf__task_validate_resumed(self));
    return clf__task_result(self);
}

void clf__wake_in_general(struct clf_task *task, struct clf_worker *here);

/* Queues an ordinary fiber that its own worker has woken. */
static inline void clf__queue_woken(struct clf_worker *here, clf_fiber *fiber)
{
    if (CLF_UNLIKELY(here->depth > 1 && here->depth > fiber->task.depth))
        clf__runq_push_urgent(&here->queue, fiber);
    else
        clf__runq_push(&here->queue, fiber);
}

__attribute__((cold)) void clf__queue_woken_timed(struct clf_worker *here, clf_fiber *fiber);

/* The first step of every wake. */
static inline void clf__task_end_wait(struct clf_task *task, struct clf_worker *here)
{
    CLF_INVARIANT(!(CLF_PEEK(task->state) & CLF_ARMED), "wait",
                  "a task is woken without having been claimed");
    CLF_INVARIANT(CLF_PEEK(task->reason) != CLF_NOT_WAITING, "wait",
                  "a task is woken twice, or was not waiting");
    clf__emit_wake(task, here);
    CLF_POKE(task->reason, CLF_NOT_WAITING);
}

/* Wakes a task that the caller has claimed; NULL is ignored. `here` is the calling thread's worker,
 * or NULL. A fiber goes first if a deeper, nested fiber wakes it: see trees.h. Left to itself, gcc
 * makes this a call in a channel's fast path, which costs a message about 2%. */
static inline __attribute__((always_inline)) void clf__wake(struct clf_task *task,
                                                            struct clf_worker *here)
{
    if (!task)
        return;
    clf__task_end_wait(task, here);
    if (CLF_UNLIKELY(!here || task->worker != here || !clf__task_is_ordinary(task)))
        clf__wake_in_general(task, here);
    else if (clf__meter_count_down(&here->meter, 1))
        clf__queue_woken_timed(here, clf__fiber_of(task));
    else
        clf__queue_woken(here, clf__fiber_of(task));
}

static inline void clf__wake_all(const struct clf_list *claimed, struct clf_worker *here)
{
    for (struct clf_link *link = claimed->first, *next; link; link = next) {
        next = link->next;
        clf__wake(CLF_CONTAINER(link, struct clf_task, link), here);
    }
}

/* The worker that runs the calling fiber, or NULL on a plain thread. */
static inline struct clf_worker *clf__here(void)
{
    struct clf_task *task = clf__running_task();
    return task ? task->worker : NULL;
}

/* Takes `waiter` off its list, whose lock is held, and claims its task. Returns the task, or NULL
 * if something else has claimed it first. */
static inline struct clf_task *clf__waiter_claim(struct clf_list *waiters,
                                                 struct clf_waiter *waiter, int result)
{
    struct clf_task *task = waiter->task;
    CLF_ASSERT(task);
    clf__waiters_remove(waiters, waiter);
    waiter->task = NULL;
    return clf__task_claim(task, result) ? task : NULL;
}

/* Removes waiters from the front until one can be claimed, and returns its task, or else NULL.
 * Unless `data` is NULL, *data gets that waiter's `data`. */
static inline struct clf_task *clf__waiters_claim_one(struct clf_list *waiters, int result,
                                                      void **data)
{
    CLF_VALIDATE(clf__waiters_validate(waiters, NULL));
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

/* Removes the caller's waiter, unless a waker already has. For a wait that something other than
 * this list ended, such as a timeout. It takes the lock itself. */
void clf__waiter_leave(struct clf_lock *lock, struct clf_list *waiters, struct clf_waiter *waiter);

static inline bool clf__wait_gave_up(int result)
{
    return result == -ETIMEDOUT || result == -ECANCELED;
}

struct clf_waiter *clf__thread_waiter(struct clf_task *self);

/* Prepares the waiter that each task has for a wait on one list. A waker finds it beside the task,
 * whereas one on the task's stack would cost another miss in the TLB and the cache. */
static inline struct clf_waiter *clf__task_waiter(struct clf_task *self, void *data)
{
    struct clf_waiter *waiter = CLF_LIKELY(self->kind != CLF_THREAD) ? &clf__fiber_of(self)->waiter
                                                                     : clf__thread_waiter(self);
    waiter->task = self;
    waiter->data = data;
    return waiter;
}

struct clf_wait {
    struct clf_task *self;
    enum clf_wait_reason reason;
    const void *awaited;
    clf_deadline deadline;
    void *data;
};

/* A whole wait, at the back of `waiters`. The caller holds `lock`, and this releases it. */
CLF_SWITCHES int clf__wait_on(struct clf_lock *lock, struct clf_list *waiters, struct clf_wait wait)
{
    struct clf_waiter *waiter = clf__task_waiter(wait.self, wait.data);
    int result = clf__task_arm(wait.self, wait.reason, wait.awaited, wait.deadline);
    if (CLF_LIKELY(result == 0))
        clf__waiters_append(waiters, waiter);
    clf__unlock(lock);
    if (CLF_UNLIKELY(result != 0))
        return result;
    CLF_RENEW(lock);
    CLF_RENEW(waiters);
    CLF_RENEW(waiter);
    result = clf__park(wait.self, wait.deadline);
    if (CLF_UNLIKELY(result < 0) && clf__wait_gave_up(result))
        clf__waiter_leave(lock, waiters, waiter);
    else
        CLF_INVARIANT(!waiter->task, "wait", "a wait succeeds while its waiter is still listed");
    return result;
}

/* The same, out of line, where speed matters less. The queue must be the first field of its object,
 * since dumps show the queue's address as what is awaited. */
int clf__waitq_wait(struct clf_waitq *queue, struct clf_task *self, enum clf_wait_reason reason,
                    clf_deadline deadline);

#endif
