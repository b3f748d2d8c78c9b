/* The hooks of pthread condition variables. A fiber waits in the lot, and a thread in libc.
 *
 * libc's wait would release the mutex behind the hooks, and not wake the fibers that wait for it.
 * So a thread releases the mutex itself, and gives libc its bucket's `threads_mutex` in its place.
 */
#include "intercept/mutex.h"

enum {
    MONOTONIC_BIT = 2 /* of `__wrefs` */
};

struct threads_wait {
    struct clf_bucket *bucket;
    pthread_mutex_t *mutex;
};

/* Also runs if the thread is cancelled, which must find the mutex locked again. */
static void end_threads_wait(void *opaque)
{
    const struct threads_wait *wait = opaque;
    wait->bucket->count--;
    NEXT(pthread_mutex_unlock)(&wait->bucket->threads_mutex);
    if (wait->mutex)
        NEXT(pthread_mutex_lock)(wait->mutex);
}

static int wait_in_libc(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                        const struct timespec *limit)
{
    return limit ? NEXT(pthread_cond_clockwait)(cond, mutex, clock, limit)
                 : NEXT(pthread_cond_wait)(cond, mutex);
}

static int wait_as_thread(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                          const struct timespec *limit)
{
    struct threads_wait wait __attribute__((cleanup(end_threads_wait))) = {clf__bucket_of(cond), 0};
    NEXT(pthread_mutex_lock)(&wait.bucket->threads_mutex);
    wait.bucket->count++;
    int error = clf__mutex_unlock(mutex, NULL);
    if (error)
        return error;
    wait.mutex = mutex;
    return wait_in_libc(cond, &wait.bucket->threads_mutex, clock, limit);
}

static int wait_by(pthread_cond_t *cond, pthread_mutex_t *mutex, clf_fiber *self, clockid_t clock,
                   const struct timespec *limit)
{
    if (!clf__mutex_is_private(mutex) || !clf__is_valid_limit(clock, limit))
        return wait_in_libc(cond, mutex, clock, limit);
    if (!self)
        return wait_as_thread(cond, mutex, clock, limit);
    struct clf_parker parker;
    clf__lot_enter(&parker, cond);
    int error = clf__mutex_unlock(mutex, self);
    if (error) {
        if (clf__lot_leave(&parker))
            clf__lot_wake(cond, false);
        return error;
    }
    bool was_woken = clf__lot_wait(&parker, clf__deadline_at(clock, limit));
    error = clf__mutex_lock(mutex, self);
    return error ? error : was_woken ? 0 : ETIMEDOUT;
}

HOOK int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    return wait_by(cond, mutex, PARKING_FIBER(), CLOCK_REALTIME, NULL);
}

HOOK int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                const struct timespec *limit)
{
    bool is_monotonic = __atomic_load_n(&cond->__data.__wrefs, __ATOMIC_RELAXED) & MONOTONIC_BIT;
    return wait_by(cond, mutex, PARKING_FIBER(), is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME,
                   limit);
}

HOOK int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *limit)
{
    return wait_by(cond, mutex, PARKING_FIBER(), clock, limit);
}

/* A waiter is counted before it releases its mutex, so the count is current for whoever could know
 * that it waits. Fibers are woken last, since one may then free the condition variable. */
static int wake(pthread_cond_t *cond, __typeof__(&pthread_cond_signal) in_libc, bool all)
{
    struct clf_bucket *bucket = clf__bucket_of(cond);
    if (CLF_LIKELY(bucket->count == 0))
        return in_libc(cond);
    if (!all && clf__lot_wake(cond, false))
        return 0;
    NEXT(pthread_mutex_lock)(&bucket->threads_mutex);
    NEXT(pthread_mutex_unlock)
    (&bucket->threads_mutex); /* every counted thread is now in libc's wait */
    int result = in_libc(cond);
    if (all)
        clf__lot_wake(cond, true);
    return result;
}

HOOK int pthread_cond_signal(pthread_cond_t *cond)
{
    return wake(cond, NEXT(pthread_cond_signal), false);
}

HOOK int pthread_cond_broadcast(pthread_cond_t *cond)
{
    return wake(cond, NEXT(pthread_cond_broadcast), true);
}

ANCHOR(cond);
