/* The hooks of pthread read-write locks, which work as those of mutexes do. The fiber that holds
 * one for writing is kept in its padding. */
#include "intercept/lot.h"

static uintptr_t writer_of(const pthread_rwlock_t *lock)
{
    return __atomic_load_n(&lock->__data.__pad2, __ATOMIC_RELAXED);
}

static void set_writer(pthread_rwlock_t *lock, const clf_fiber *fiber)
{
    __atomic_store_n(&lock->__data.__pad2, (uintptr_t)fiber, __ATOMIC_RELAXED);
}

static int try_reading(void *lock, clf_fiber *self)
{
    (void)self;
    return NEXT(pthread_rwlock_tryrdlock)(lock);
}

static int try_writing(void *lock, clf_fiber *self)
{
    int result = NEXT(pthread_rwlock_trywrlock)(lock);
    if (result == 0) {
        set_writer(lock, self);
        clf__host_pin(); /* libc tells a writer's unlock from a reader's by the thread */
    }
    return result;
}

static int lock_by(int (*try_lock)(void *lock, clf_fiber *self), pthread_rwlock_t *lock,
                   clf_fiber *self, clockid_t clock, const struct timespec *limit)
{
    if (!clf__is_valid_limit(clock, limit))
        return EINVAL;
    int result = try_lock(lock, self);
    if (CLF_LIKELY(result != EBUSY))
        return result;
    if (writer_of(lock) == (uintptr_t)self)
        return EDEADLK;
    return clf__lot_acquire(try_lock, lock, self, clock, limit);
}

#define FIBER_FOR(lock) ((lock)->__data.__shared ? NULL : PARKING_FIBER())

#define DEFINE_HOOKS(how, try_lock)                                                          \
    HOOK int pthread_rwlock_##how(pthread_rwlock_t *lock)                                    \
    {                                                                                        \
        clf_fiber *self = FIBER_FOR(lock);                                                   \
        return self ? lock_by(try_lock, lock, self, CLOCK_REALTIME, NULL)                    \
                    : NEXT(pthread_rwlock_##how)(lock);                                      \
    }                                                                                        \
    HOOK int pthread_rwlock_try##how(pthread_rwlock_t *lock)                                 \
    {                                                                                        \
        clf_fiber *self = FIBER_FOR(lock);                                                   \
        return self ? try_lock(lock, self) : NEXT(pthread_rwlock_try##how)(lock);            \
    }                                                                                        \
    HOOK int pthread_rwlock_timed##how(pthread_rwlock_t *lock, const struct timespec *limit) \
    {                                                                                        \
        clf_fiber *self = FIBER_FOR(lock);                                                   \
        return self ? lock_by(try_lock, lock, self, CLOCK_REALTIME, limit)                   \
                    : NEXT(pthread_rwlock_timed##how)(lock, limit);                          \
    }                                                                                        \
    HOOK int pthread_rwlock_clock##how(pthread_rwlock_t *lock, clockid_t clock,              \
                                       const struct timespec *limit)                         \
    {                                                                                        \
        clf_fiber *self = FIBER_FOR(lock);                                                   \
        return self ? lock_by(try_lock, lock, self, clock, limit)                            \
                    : NEXT(pthread_rwlock_clock##how)(lock, clock, limit);                   \
    }

DEFINE_HOOKS(rdlock, try_reading)
DEFINE_HOOKS(wrlock, try_writing)

HOOK int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    uintptr_t writer = writer_of(lock);
    if (writer) {
        set_writer(lock, NULL);
        if (writer == (uintptr_t)clf_self())
            clf__host_unpin();
    }
    int result = NEXT(pthread_rwlock_unlock)(lock);
    clf__lot_wake_after_release(lock, true);
    return result;
}

ANCHOR(rwlock);
