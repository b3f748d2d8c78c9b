/* The hooks of pthread mutexes. libc's mutex remains the lock. A fiber only ever tries it, and
 * waits in the lot.
 *
 * libc knows the owner of a recursive or error-checking mutex by its thread, which all of a
 * worker's fibers share. So the fiber is kept too, in a field that only robust mutexes use. */
#include "intercept/mutex.h"

/* Of `__kind`, whose values the static initialisers have made part of glibc's ABI. */
enum {
    TYPE_BITS = 3,
    ROBUST_PRIORITY_OR_SHARED_BITS = 0xf0,
};

static int kind_of(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
}

bool clf__mutex_is_private(const pthread_mutex_t *mutex)
{
    return !(kind_of(mutex) & ROBUST_PRIORITY_OR_SHARED_BITS);
}

static bool has_an_owner(const pthread_mutex_t *mutex)
{
    int type = kind_of(mutex) & (TYPE_BITS | ROBUST_PRIORITY_OR_SHARED_BITS);
    return type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
}

static const void *fiber_of(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__list.__next, __ATOMIC_RELAXED);
}

static void set_fiber(pthread_mutex_t *mutex, void *fiber)
{
    __atomic_store_n(&mutex->__data.__list.__next, fiber, __ATOMIC_RELAXED);
}

static int try_lock(void *opaque, clf_fiber *self)
{
    pthread_mutex_t *mutex = opaque;
    if (CLF_LIKELY(!has_an_owner(mutex)))
        return NEXT(pthread_mutex_trylock)(mutex);
    bool is_ours = fiber_of(mutex) == self;
    if (!is_ours && __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED))
        return EBUSY;
    int result = NEXT(pthread_mutex_trylock)(mutex);
    if (result == 0 && !is_ours) {
        set_fiber(mutex, self);
        clf__host_pin(); /* only this thread can unlock it */
    }
    return result;
}

static int lock_by(pthread_mutex_t *mutex, clf_fiber *self, clockid_t clock,
                   const struct timespec *limit)
{
    int result = try_lock(mutex, self);
    if (CLF_LIKELY(result != EBUSY))
        return result;
    if (has_an_owner(mutex) && fiber_of(mutex) == self)
        return EDEADLK;
    return clf__lot_acquire(try_lock, mutex, self, clock, limit);
}

int clf__mutex_lock(pthread_mutex_t *mutex, clf_fiber *self)
{
    if (!self || !clf__mutex_is_private(mutex))
        return NEXT(pthread_mutex_lock)(mutex);
    return lock_by(mutex, self, CLOCK_REALTIME, NULL);
}

int clf__mutex_unlock(pthread_mutex_t *mutex, const clf_fiber *self)
{
    if (CLF_UNLIKELY(self && has_an_owner(mutex) && fiber_of(mutex))) {
        if (fiber_of(mutex) != self)
            return EPERM;
        if (mutex->__data.__count <= 1) {
            set_fiber(mutex, NULL);
            clf__host_unpin();
        }
    }
    int result = NEXT(pthread_mutex_unlock)(mutex);
    clf__lot_wake_after_release(mutex, false);
    return result;
}

HOOK int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return clf__mutex_lock(mutex, PARKING_FIBER());
}

HOOK int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    clf_fiber *self = has_an_owner(mutex) ? PARKING_FIBER() : NULL;
    return self ? try_lock(mutex, self) : NEXT(pthread_mutex_trylock)(mutex);
}

HOOK int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *limit)
{
    clf_fiber *self = PARKING_FIBER();
    if (!self || !clf__mutex_is_private(mutex))
        return NEXT(pthread_mutex_timedlock)(mutex, limit);
    return lock_by(mutex, self, CLOCK_REALTIME, limit);
}

HOOK int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                 const struct timespec *limit)
{
    clf_fiber *self = PARKING_FIBER();
    if (!self || !clf__mutex_is_private(mutex) ||
        !clf__is_valid_limit(clock, &(struct timespec){0}))
        return NEXT(pthread_mutex_clocklock)(mutex, clock, limit);
    return lock_by(mutex, self, clock, limit);
}

HOOK int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    return clf__mutex_unlock(mutex, has_an_owner(mutex) ? PARKING_FIBER() : NULL);
}

ANCHOR(mutex);
