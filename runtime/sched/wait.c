#include "sched/wait.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/futex.h"

#include <sched.h>

/* `used`: only assembly reads it, which LTO does not see. */
__attribute__((used)) CLF_THREAD_LOCAL struct clf_task *clf__running;

__attribute__((noinline)) struct clf_task *clf__thread_task(void)
{
    static CLF_THREAD_LOCAL struct clf_task task;
    return &task;
}

bool clf__task_cancel(struct clf_task *task)
{
    uint32_t state = CLF_PEEK(task->state);
    clf__race_release(&task->state);
    /* Acquire: pairs with the arming, as any claim does. Release: a fiber that sees the cancel also
     * sees what the canceller did before it. */
    while (!atomic_compare_exchange_weak_explicit(
        &task->state, &state, state & CLF_CANCELLABLE ? CLF_CANCELLED : state | CLF_CANCELLED,
        memory_order_acq_rel, memory_order_relaxed))
        continue;
    if (state & CLF_CANCELLABLE)
        task->result = -ECANCELED;
    return state & CLF_CANCELLABLE;
}

/* A coroutine with its own floating-point state may be nested in the fiber, and be the one that
 * suspends it. That state must not leak into the worker's other fibers. */
void clf__suspend_keeping_fp(clf_fiber *self, void *how)
{
    uint64_t control = clf__fp_control_get();
    clf__fp_control_set(self->task.worker->fp_control);
    clf_coro_suspend(self->coro, how);
    clf__fp_control_set(control);
}

static int park_thread(struct clf_task *self, int64_t until)
{
    /* Acquire: pairs with the wake, which publishes the result. */
    while (!atomic_load_explicit(&self->handoff, memory_order_acquire)) {
        if (clf__futex_wait(&self->handoff, 0, until))
            continue;
        if (clf__task_claim(self, -ETIMEDOUT))
            break;
        until = CLF_NEVER; /* a waker claimed us first, and is about to wake us */
    }
    CLF_POKE(self->handoff, 0);
    return self->result;
}

int clf__park_in_general(struct clf_task *self, clf_deadline deadline)
{
    if (self->kind == CLF_THREAD)
        return park_thread(self, deadline.nanoseconds);
    clf_fiber *fiber = clf__fiber_of(self);
    struct clf_timers *timers = &self->worker->timers;
    /* Without timers or I/O, the worker has not tuned how often it polls to how long its fibers
     * run. Have it poll at the next switch, or this timer could be very late. */
    if (!CLF_PEEK(timers->count) && !CLF_PEEK(self->worker->poller)) {
        self->worker->poll_interval = 1;
        CLF_POKE(self->worker->next_poll, 0);
    }
    fiber->deadline = deadline.nanoseconds;
    clf__lock(&timers->lock);
    clf__timers_add(timers, &fiber->timer, deadline.nanoseconds);
    clf__unlock(&timers->lock);

    clf__suspend(fiber, CLF_PARKED);
    CLF_VALIDATE(clf__task_validate_resumed(self));

    clf__lock(&timers->lock);
    clf__timers_remove(timers, &fiber->timer);
    clf__unlock(&timers->lock);
    return clf__task_result(self);
}

static void wake_thread(struct clf_task *task)
{
    /* Release: publishes the result. The thread may see this store and exit before the futex call,
     * which is harmless. */
    atomic_store_explicit(&task->handoff, 1, memory_order_release);
    clf__futex_wake(&task->handoff);
}

void clf__wake_in_general(struct clf_task *task, struct clf_worker *here)
{
    if (task->kind == CLF_THREAD) {
        wake_thread(task);
        return;
    }
    clf_fiber *fiber = clf__fiber_of(task);
    if (fiber->forks != clf__forks ||
        (task->kind == CLF_MIGRATABLE && !clf__task_second_to_arrive(task)))
        return;
    struct clf_worker *home = task->worker;
    clf_runtime *runtime = home->runtime;
    bool is_outside = !here || here->runtime != runtime;
    /* Once queued, the fiber may end and its runtime be stopped while we still use the runtime.
     * The count delays its freeing. Relaxed: queueing the fiber publishes the increment. */
    if (is_outside)
        atomic_fetch_add_explicit(&runtime->outside_wakers, 1, memory_order_relaxed);
    if (task->kind == CLF_PINNED)
        clf__worker_send(home, fiber);
    else if (is_outside)
        clf__worker_offer(home, fiber, CLF_OFFER_REMOTE);
    else
        clf__worker_offer(here, fiber, CLF_OFFER_FIFO);
    if (is_outside) /* Release: our last use of the runtime precedes its freeing. */
        atomic_fetch_sub_explicit(&runtime->outside_wakers, 1, memory_order_release);
}

void clf__waitq_release_all(struct clf_waitq *queue, struct clf_worker *here)
{
    struct clf_list claimed = {0};
    clf__waiters_claim_all(&queue->waiters, 0, &claimed);
    clf__unlock(&queue->lock);
    clf__wake_all(&claimed, here);
}

void clf__waiter_leave(struct clf_lock *lock, struct clf_list *waiters, struct clf_waiter *waiter)
{
    clf__lock(lock);
    if (waiter->task)
        clf__waiters_remove(waiters, waiter);
    clf__unlock(lock);
}

int clf__waitq_wait(struct clf_waitq *queue, struct clf_task *self, enum clf_wait_reason reason,
                    clf_deadline deadline)
{
    return clf__wait_on(&queue->lock, &queue->waiters,
                        (struct clf_wait){self, reason, queue, deadline, NULL});
}

void clf_yield(void)
{
    clf_fiber *self = clf__fiber_self();
    if (CLF_LIKELY(self))
        clf__suspend(self, CLF_YIELDED);
    else
        sched_yield();
}

int clf_sleep(clf_deadline until)
{
    struct clf_task *self = clf__task_self();
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    int result = clf__task_arm(self, CLF_WAIT_SLEEP, NULL, until);
    if (result == 0)
        result = clf__park(self, until);
    else if (result == -ETIMEDOUT)
        clf_yield();
    return result == -ETIMEDOUT ? 0 : result;
}

#define X(name, text) text,
const char *const clf__wait_reason_texts[] = {NULL, CLF_WAIT_REASONS(X)};
#undef X

const char *clf_wait_reason(const clf_fiber *fiber)
{
    return fiber ? clf__wait_reason_texts[CLF_PEEK(fiber->task.reason)] : NULL;
}
