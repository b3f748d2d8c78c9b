#include "sched/wait.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/futex.h"

/* `used`: only assembly reads it, which LTO does not see. */
__attribute__((used)) CLF_THREAD_LOCAL struct clf_task *clf__running;

struct waiting_thread {
    struct clf_task task;
    struct clf_waiter waiter;
};

__attribute__((noinline)) struct clf_task *clf__thread_task(void)
{
    static CLF_THREAD_LOCAL struct waiting_thread thread;
    return &thread.task;
}

struct clf_waiter *clf__thread_waiter(struct clf_task *self)
{
    return &CLF_CONTAINER(self, struct waiting_thread, task)->waiter;
}

int clf__task_arm_in_general(struct clf_task *self)
{
    if (clf__task_is_cancelled(self)) {
        CLF_POKE(self->reason, CLF_NOT_WAITING);
        return -ECANCELED;
    }
    CLF_ASSERT(self->shields > 0);
    /* Release, as in clf__task_arm. */
    atomic_fetch_or_explicit(&self->state, CLF_ARMED, memory_order_release);
    return 0;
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

static struct clf_timers *wheel_for(const clf_fiber *fiber, struct clf_worker *worker)
{
    return fiber->task.kind == CLF_PINNED ? &worker->timers : &worker->migratable_timers;
}

void clf__fiber_set_timer(clf_fiber *self, int64_t instant)
{
    struct clf_timers *timers = wheel_for(self, self->task.worker);
    clf__pace_keep_time(&self->task.worker->pace);
    clf__lock(&timers->lock);
    clf__timers_remove(timers, &self->timer);
    clf__timers_add(timers, &self->timer, instant);
    clf__unlock(&timers->lock);
}

/* A pinned fiber leaves its timer in the wheel for its next wait. A migratable one may wake on
 * another thread, so it takes its timer out. */
static int park_migratable(clf_fiber *self, int64_t until)
{
    struct clf_worker *worker = self->task.worker;
    if (until != CLF_NEVER) {
        clf__fiber_set_timer(self, until);
        clf__worker_announce_ward(worker);
    }
    clf__leave_parked(self, false);
    CLF_VALIDATE(clf__task_validate_resumed(&self->task));
    if (until != CLF_NEVER)
        clf__fiber_remove_timer(self, worker);
    return clf__task_result(&self->task);
}

int clf__park_in_general(struct clf_task *self, clf_deadline deadline)
{
    return self->kind == CLF_THREAD ? park_thread(self, deadline.nanoseconds)
                                    : park_migratable(clf__fiber_of(self), deadline.nanoseconds);
}

void clf__fiber_remove_timer(clf_fiber *fiber, struct clf_worker *worker)
{
    struct clf_timers *timers = wheel_for(fiber, worker);
    clf__lock(&timers->lock);
    clf__timers_remove(timers, &fiber->timer);
    clf__unlock(&timers->lock);
}

static void wake_thread(struct clf_task *task)
{
    /* Release: publishes the result. The thread may see this store and exit before the futex call,
     * which is harmless. */
    atomic_store_explicit(&task->handoff, 1, memory_order_release);
    clf__futex_wake(&task->handoff);
}

void clf__queue_woken_timed(struct clf_worker *here, clf_fiber *fiber)
{
    clf__delays_time_chosen(here, fiber);
    clf__queue_woken(here, fiber);
    clf__runq_mark_if_timed(fiber);
}

/* `here` is NULL unless the caller is a worker of the fiber's runtime. */
static void count_wake(clf_fiber *fiber, struct clf_worker *home, struct clf_worker *here)
{
    if (!here) {
        int64_t serial = clf__add_remote(&home->remote_meter.parked, -1);
        clf__delays_consider_remote(home, fiber, (uint64_t)(serial - 1));
        return;
    }
    if (home != here)
        clf__add_remote(&home->remote_meter.parked, -1);
    if (fiber->task.kind == CLF_MIGRATABLE)
        clf__worker_gain(here, home, 1);
    if (clf__meter_count_down(&here->meter, home == here))
        clf__delays_time_chosen(here, fiber);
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
    count_wake(fiber, home, is_outside ? NULL : here);
    if (task->kind == CLF_PINNED && home == here)
        clf__runq_push_any(&here->queue, fiber);
    else if (task->kind == CLF_PINNED)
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

#define X(name, text) text,
const char *const clf__wait_reason_texts[] = {NULL, CLF_WAIT_REASONS(X)};
#undef X

const char *clf_wait_reason(const clf_fiber *fiber)
{
    return fiber ? clf__wait_reason_texts[CLF_PEEK(fiber->task.reason)] : NULL;
}
