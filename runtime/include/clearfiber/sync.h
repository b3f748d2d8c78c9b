/* Synchronisation between any fibers and plain threads of one process.
 *
 * A zeroed object is ready for use, unless it has an init function, and none needs destroying.
 * It may be freed once every wait on it has returned and nobody will call it again, even if the
 * call that ended the last wait has yet to return. A call that takes a deadline returns 0,
 * -ETIMEDOUT or -ECANCELED, and on failure has changed nothing. None is signal-safe. */
#ifndef CLEARFIBER_SYNC_H
#define CLEARFIBER_SYNC_H

#include <clearfiber/deadline.h>

#define CLF__OPAQUE(name, words) \
    typedef struct name {        \
        uint64_t opaque[words];  \
    } name

CLF__OPAQUE(clf_mutex, 4);
CLF__OPAQUE(clf_rwlock, 6);
CLF__OPAQUE(clf_cond, 4);
CLF__OPAQUE(clf_semaphore, 4);
CLF__OPAQUE(clf_waitgroup, 4);
CLF__OPAQUE(clf_barrier, 6);
CLF__OPAQUE(clf_once, 6);
CLF__OPAQUE(clf_future, 6);

/* Not recursive: its holder gets -EDEADLK. A running caller may overtake a waiter that has been
 * woken, which is then the next to get it. */
CLF_API int clf_mutex_lock(clf_mutex *mutex, clf_deadline deadline);

/* Aborts unless the caller holds it. */
CLF_API void clf_mutex_unlock(clf_mutex *mutex);

/* Waiters are served in order, so a reader that locks again may deadlock behind a writer.
 * A caller that holds it for writing gets -EDEADLK from either call. */
CLF_API int clf_rwlock_read(clf_rwlock *lock, clf_deadline deadline);
CLF_API int clf_rwlock_write(clf_rwlock *lock, clf_deadline deadline);

/* Aborts if the lock is free, or if another fiber or thread holds it for writing. */
CLF_API void clf_rwlock_unlock(clf_rwlock *lock);

/* Releases `mutex`, waits for a signal, and always returns holding `mutex` again. A wait that
 * fails has consumed no signal. Aborts unless the caller holds `mutex`. */
CLF_API int clf_cond_wait(clf_cond *cond, clf_mutex *mutex, clf_deadline deadline);
CLF_API void clf_cond_signal(clf_cond *cond);
CLF_API void clf_cond_broadcast(clf_cond *cond);

/* Zeroed, it has no permits. Waiters are served in order. */
CLF_API void clf_semaphore_init(clf_semaphore *semaphore, size_t permits);
CLF_API int clf_semaphore_acquire(clf_semaphore *semaphore, clf_deadline deadline);
CLF_API void clf_semaphore_release(clf_semaphore *semaphore);

/* A count of unfinished work. The wait ends when it is 0, and taking it below that aborts. */
CLF_API void clf_waitgroup_add(clf_waitgroup *group, size_t count);
CLF_API void clf_waitgroup_done(clf_waitgroup *group);
CLF_API int clf_waitgroup_wait(clf_waitgroup *group, clf_deadline deadline);

#define CLF_BARRIER_LAST 1

/* Returns 0, or -EINVAL for no parties. */
CLF_API int clf_barrier_init(clf_barrier *barrier, unsigned parties);

/* Waits for the other parties; the barrier can then be used again. The last to arrive gets
 * CLF_BARRIER_LAST in place of 0. One that fails no longer counts as arrived. Returns -EINVAL if
 * the barrier was not initialised. */
CLF_API int clf_barrier_wait(clf_barrier *barrier, clf_deadline deadline);

/* Calls fn(arg) unless a call has succeeded, waiting for any that is in progress. `fn` may wait,
 * and returns 0 or a negative error; after an error, which this returns, the next caller tries.
 * Returns -EDEADLK from within `fn`. */
CLF_API int clf_once_call(clf_once *once, int (*fn)(void *arg), void *arg, clf_deadline deadline);

/* A value that is set once. Returns 0, or -EALREADY. */
CLF_API int clf_future_set(clf_future *future, void *value);

/* Waits for the value, which any number of callers may get. `value` may be NULL. */
CLF_API int clf_future_get(clf_future *future, void **value, clf_deadline deadline);

#endif
