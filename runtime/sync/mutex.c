/* Mutexes and condition variables.
 *
 * Handing a mutex to a parked waiter leaves it unused until that waiter runs, and everyone else
 * then queues behind it. So an unlock releases the mutex and wakes a waiter to try again. If that
 * waiter has been overtaken, and finds the mutex taken, it goes back to the front of the list, and
 * the next unlock does hand the mutex over. So no waiter starves.
 *
 * Each low fiber counts the mutexes that it holds or awaits, which raises it: see clf__fiber_rank.
 */
#include "base/compiler.h"
#include "base/message.h"
#include "sched/wait.h"
#include "sync/locks.h"

#include <clearfiber/sync.h>

#define HANDED_OVER 1 /* a wait's result: the waiter already holds the mutex */

CLF_DEFINE_VIEW(clf_mutex, struct mutex)

static bool is_held_by(const struct mutex *mutex, const struct clf_task *task)
{
    return (CLF_PEEK(mutex->word) & ~HAS_WAITERS) == (uintptr_t)task;
}

/* Takes the mutex and returns true, or else sets HAS_WAITERS so that its holder's unlock looks at
 * the wait list. The caller holds the list's lock. */
static inline bool take_or_mark(struct mutex *mutex, struct clf_task *self)
{
    CLF_INVARIANT(!mutex->queue.waiters.first || (CLF_PEEK(mutex->word) & HAS_WAITERS), "mutex",
                  "it has waiters that an unlock would not wake");
    for (uintptr_t word = CLF_PEEK(mutex->word);;) {
        bool is_free = (word & ~HAS_WAITERS) == 0;
        if (!is_free && (word & HAS_WAITERS))
            return false;
        /* Acquire: pairs with the last unlock. */
        if (CLF_COMPARE_EXCHANGE(mutex->word, word,
                                 word | (is_free ? (uintptr_t)self : HAS_WAITERS),
                                 memory_order_acquire))
            return is_free;
    }
}

#define LOST_RACE 2 /* the result of a wait after which the mutex was taken again */

/* For a wait that has reached its deadline. The mutex may have been free for long, if the waiter
 * that the last unlock woke has yet to run. */
static __attribute__((cold, noinline)) int last_try(struct mutex *mutex)
{
    for (uintptr_t word = CLF_PEEK(mutex->word); (word & ~HAS_WAITERS) == 0;)
        /* Acquire: pairs with the last unlock. */
        if (CLF_COMPARE_EXCHANGE(mutex->word, word, word | (uintptr_t)clf__task_self(),
                                 memory_order_acquire))
            return 0;
    return -ETIMEDOUT;
}

/* Takes the mutex, or waits once for it. */
CLF_SWITCHES int take_or_wait(struct mutex *mutex, struct clf_task *self, clf_deadline deadline,
                              bool was_overtaken)
{
    struct clf_waitq *queue = &mutex->queue;
    clf__lock(&queue->lock);
    bool taken = take_or_mark(mutex, self);
    int result = CLF_UNLIKELY(taken) ? 0 : clf__task_arm(self, CLF_WAIT_MUTEX, mutex, deadline);
    if (CLF_UNLIKELY(taken || result)) {
        clf__unlock(&queue->lock);
        return result;
    }
    struct clf_waiter *waiter = clf__task_waiter(self, was_overtaken ? self : NULL);
    clf__waiters_insert_after(&queue->waiters, was_overtaken ? NULL : queue->waiters.last, waiter);
    clf__unlock(&queue->lock);

    CLF_RENEW(mutex);
    CLF_RENEW(waiter);
    result = clf__park(self, deadline);
    if (CLF_UNLIKELY(result < 0)) {
        clf__waiter_leave(&mutex->queue.lock, &mutex->queue.waiters, waiter);
        return result == -ETIMEDOUT ? last_try(mutex) : result;
    }
    uintptr_t unheld = 0;
    /* Acquire, as above. A hand-over is ordered by the wake. */
    if (result == HANDED_OVER ||
        CLF_COMPARE_EXCHANGE(mutex->word, unheld, (uintptr_t)clf__task_self(),
                             memory_order_acquire))
        return 0;
    return LOST_RACE;
}

static __attribute__((noinline)) int lock_contended(struct mutex *mutex, struct clf_task *self,
                                                    clf_deadline deadline)
{
    if (is_held_by(mutex, self))
        return -EDEADLK;
    for (bool was_overtaken = false;; was_overtaken = true) {
        struct mutex *same = mutex;
        CLF_RENEW(same);
        int result = take_or_wait(same, self, deadline, was_overtaken);
        if (CLF_LIKELY(result != LOST_RACE))
            return clf__race_acquire_on_success(mutex, result);
        self = clf__task_self();
    }
}

static __attribute__((noinline)) int lock_with_priority(struct mutex *mutex, struct clf_task *self,
                                                        clf_deadline deadline)
{
    bool is_high = self->priority == CLF_PRIORITY_HIGH;
    uintptr_t unheld = 0;
    clf__fiber_of(self)->mutexes++;
    /* Acquire: pairs with the last unlock. */
    if (CLF_COMPARE_EXCHANGE(mutex->word, unheld, (uintptr_t)self, memory_order_acquire))
        return clf__race_acquire_on_success(mutex, 0);
    if (is_high)
        clf__high_mutex_waiters++;
    int result = lock_contended(mutex, self, deadline);
    if (is_high)
        clf__high_mutex_waiters--;
    if (result)
        clf__fiber_of(self)->mutexes--;
    return result;
}

int clf_mutex_lock(clf_mutex *object, clf_deadline deadline)
{
    struct mutex *mutex = view(object);
    struct clf_task *self = clf__task_self();
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    if (CLF_UNLIKELY(self->priority != CLF_PRIORITY_NORMAL))
        return lock_with_priority(mutex, self, deadline);
    uintptr_t word = CLF_PEEK(mutex->word);
    /* Acquire: pairs with the last unlock. */
    if (word == 0 && CLF_COMPARE_EXCHANGE(mutex->word, word, (uintptr_t)self, memory_order_acquire))
        return clf__race_acquire_on_success(mutex, 0);
    return lock_contended(mutex, self, deadline);
}

/* Returns false, still holding the mutex, if no waiter can be claimed. Once a mutex is released,
 * another task may take it and free it. So it is safe to release it before the list's lock only if
 * we have claimed a waiter, whose unfinished call keeps the mutex alive. */
static bool unlock_for_waiter(struct mutex *mutex, struct clf_task *self)
{
    void *was_overtaken;
    clf__lock(&mutex->queue.lock);
    struct clf_task *next = clf__waiters_claim_one(&mutex->queue.waiters, 0, &was_overtaken);
    struct clf_task *holder = next ? was_overtaken : self;
    if (next && holder)
        next->result = HANDED_OVER;
    /* Release: publishes the critical section. */
    atomic_store_explicit(&mutex->word,
                          (uintptr_t)holder | (mutex->queue.waiters.first ? HAS_WAITERS : 0),
                          memory_order_release);
    clf__unlock(&mutex->queue.lock);
    clf__wake(next, self->worker);
    return next != NULL;
}

void clf_mutex_unlock(clf_mutex *object)
{
    struct mutex *mutex = view(object);
    struct clf_task *self = clf__task_self();
    if (CLF_UNLIKELY(!is_held_by(mutex, self)))
        clf__fatal("clf_mutex_unlock: the caller does not hold mutex %p", (void *)mutex);
    /* It may have locked this one before it changed its priority. */
    if (CLF_UNLIKELY(self->priority != CLF_PRIORITY_NORMAL) && clf__fiber_of(self)->mutexes > 0)
        clf__fiber_of(self)->mutexes--;
    clf__race_release(mutex);
    for (;;) {
        uintptr_t word = CLF_PEEK(mutex->word);
        /* Release: publishes the critical section. */
        if (word & HAS_WAITERS ? unlock_for_waiter(mutex, self)
                               : CLF_COMPARE_EXCHANGE(mutex->word, word, 0, memory_order_release))
            return;
    }
}

static struct clf_waitq *queue_of(clf_cond *cond)
{
    _Static_assert(sizeof(struct clf_waitq) <= sizeof *cond, "it must fit");
    return (void *)cond;
}

int clf_cond_wait(clf_cond *cond, clf_mutex *mutex, clf_deadline deadline)
{
    struct clf_waitq *queue = queue_of(cond);
    struct clf_task *self = clf__task_self();
    if (CLF_UNLIKELY(!is_held_by(view(mutex), self)))
        clf__fatal("clf_cond_wait: the caller does not hold mutex %p", (void *)mutex);
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    int result = clf__task_arm(self, CLF_WAIT_COND, cond, deadline);
    if (result)
        return result;
    struct clf_waiter *waiter = clf__task_waiter(self, NULL);
    clf__lock(&queue->lock);
    clf__waiters_append(&queue->waiters, waiter);
    clf__unlock(&queue->lock);
    clf_mutex_unlock(mutex);

    result = clf__park(self, deadline);
    if (result)
        clf__waiter_leave(&queue->lock, &queue->waiters, waiter);
    self->shields++;
    clf_mutex_lock(mutex, CLF_FOREVER);
    self->shields--;
    return result;
}

void clf_cond_signal(clf_cond *cond)
{
    struct clf_waitq *queue = queue_of(cond);
    clf__lock(&queue->lock);
    struct clf_task *task = clf__waiters_claim_one(&queue->waiters, 0, NULL);
    clf__unlock(&queue->lock);
    clf__wake(task, clf__here());
}

void clf_cond_broadcast(clf_cond *cond)
{
    clf__lock(&queue_of(cond)->lock);
    clf__waitq_release_all(queue_of(cond), clf__here());
}
