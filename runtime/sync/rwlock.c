/* Read-write locks, granted in order of arrival, so that neither kind starves. */
#include "base/message.h"
#include "formats/reader_mark.h"
#include "sched/wait.h"
#include "sync/locks.h"

#include <clearfiber/sync.h>

CLF_DEFINE_VIEW(clf_rwlock, struct rwlock)

static bool has_room_for(const struct rwlock *lock, const struct clf_task *writer)
{
    return !lock->writer && (!writer || lock->readers == 0);
}

static void validate(const struct rwlock *lock)
{
    CLF_INVARIANT(!lock->writer || lock->readers == 0, "read-write lock",
                  "a writer and a reader both hold it");
}

/* A plain thread has no id, so its task's address stands in. That is far above any fiber's id, so
 * a dump never mistakes the thread for a fiber. */
static uint64_t mark_of(struct clf_task *task)
{
    return clf__reader_mark(task->kind == CLF_THREAD ? (uintptr_t)task : clf__fiber_of(task)->id);
}

static void admit(struct rwlock *lock, struct clf_task *task, bool to_write)
{
    if (to_write) {
        lock->writer = task;
    } else {
        lock->readers++;
        lock->marks += mark_of(task);
    }
}

/* The caller holds the wait list's lock, and this releases it. */
static void admit_waiters(struct rwlock *lock, struct clf_worker *here)
{
    struct clf_list admitted = {0};
    struct clf_waiter *first;
    while ((first = clf__waiter_at(lock->queue.waiters.first)) && has_room_for(lock, first->data)) {
        struct clf_task *writer = first->data;
        struct clf_task *task = clf__waiter_claim(&lock->queue.waiters, first, 0);
        if (task) {
            admit(lock, task, writer != NULL);
            clf__list_append(&admitted, &task->link);
        }
    }
    clf__unlock(&lock->queue.lock);
    clf__wake_all(&admitted, here);
}

static int acquire(struct rwlock *lock, bool to_write, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self(), *writer = to_write ? self : NULL;
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    int result = 0;
    clf__lock(&lock->queue.lock);
    CLF_VALIDATE(validate(lock));
    if (lock->writer == self) {
        result = -EDEADLK;
        clf__unlock(&lock->queue.lock);
    } else if (!lock->queue.waiters.first && has_room_for(lock, writer)) {
        admit(lock, self, to_write);
        clf__unlock(&lock->queue.lock);
    } else if ((result = clf__wait_on(
                    &lock->queue.lock, &lock->queue.waiters,
                    (struct clf_wait){self, CLF_WAIT_RWLOCK, lock, deadline, writer}))) {
        clf__lock(&lock->queue.lock);
        admit_waiters(lock, self->worker); /* readers may have been waiting only for us */
    }
    /* For ThreadSanitizer. Readers are not ordered among themselves, so they release a second
     * address, which only writers acquire. */
    if (to_write)
        clf__race_acquire_on_success(&lock->readers, result);
    return clf__race_acquire_on_success(lock, result);
}

int clf_rwlock_read(clf_rwlock *lock, clf_deadline deadline)
{
    return acquire(view(lock), false, deadline);
}

int clf_rwlock_write(clf_rwlock *lock, clf_deadline deadline)
{
    return acquire(view(lock), true, deadline);
}

void clf_rwlock_unlock(clf_rwlock *object)
{
    struct rwlock *lock = view(object);
    struct clf_task *self = clf__task_self();
    clf__lock(&lock->queue.lock);
    CLF_VALIDATE(validate(lock));
    if (lock->writer == self) {
        clf__race_release(lock);
        lock->writer = NULL;
    } else if (lock->readers > 0) {
        clf__race_release(&lock->readers);
        /* If a task unlocks on another's behalf the sum is wrong, until the last reader resets
         * it. */
        lock->marks = --lock->readers ? lock->marks - mark_of(self) : 0;
    } else {
        clf__fatal("clf_rwlock_unlock: the caller does not hold lock %p", (void *)lock);
    }
    admit_waiters(lock, self->worker);
}
