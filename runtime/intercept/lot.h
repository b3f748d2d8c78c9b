/* The parking lot: where fibers wait for a lock that has no room for a list of them. It is a hash
 * table of waiters, by the lock's address.
 *
 * A waiter *enters*, tries its lock again, and then waits or leaves. Whoever releases a lock does
 * so, and then looks in the lot. Each has a fence between its two steps, so one sees the other. */
#ifndef CLF_INTERCEPT_LOT_H
#define CLF_INTERCEPT_LOT_H

#include "base/list.h"
#include "intercept/scope.h"

#include <clearfiber/sync.h>

#include <pthread.h>

enum {
    CLF_LOT_BITS = 9
};

struct clf_bucket {
    _Alignas(
        64) _Atomic unsigned count; /* of its waiters, and of threads in `threads_mutex` waits */
    pthread_mutex_t lock;
    struct clf_list waiters;
    pthread_mutex_t threads_mutex; /* see cond.c */
};

extern __attribute__((visibility("hidden"))) struct clf_bucket clf__lot[1 << CLF_LOT_BITS];

static inline struct clf_bucket *clf__bucket_of(const void *address)
{
    return &clf__lot[(uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CLF_LOT_BITS)];
}

struct clf_parker {
    struct clf_link link;
    const void *address;
    bool is_listed;
    clf_semaphore woken;
};

/* After this, a task must call one of the next two. Plain threads may use all three. */
void clf__lot_enter(struct clf_parker *parker, const void *address);

/* Both return whether it was woken. The wait ignores a cancel, stays on its worker, and keeps
 * errno. */
bool clf__lot_wait(struct clf_parker *parker, clf_deadline deadline);
bool clf__lot_leave(struct clf_parker *parker);

/* Wakes the address's first waiter, or all. Returns whether there was any. */
bool clf__lot_wake(const void *address, bool all);

/* For the thread that has just released the lock at `address`, which it no longer touches. */
static inline void clf__lot_wake_after_release(const void *address, bool all)
{
#ifndef __x86_64__ /* where the atomic instruction that released it was a fence already */
    atomic_thread_fence(memory_order_seq_cst);
#endif
    if (CLF_UNLIKELY(CLF_PEEK(clf__bucket_of(address)->count)))
        clf__lot_wake(address, all);
}

/* Calls try_lock(lock) until that gives another result than EBUSY, and returns it; or ETIMEDOUT, or
 * EINVAL for a bad limit. `limit` may be NULL. */
int clf__lot_acquire(int (*try_lock)(void *lock, clf_fiber *self), void *lock, clf_fiber *self,
                     clockid_t clock, const struct timespec *limit);

static inline bool clf__is_valid_limit(clockid_t clock, const struct timespec *limit)
{
    return !limit || ((clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) &&
                      limit->tv_nsec >= 0 && limit->tv_nsec < CLF_SECOND);
}

#endif
