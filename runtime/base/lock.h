/* A spin lock. It is held for a few list operations at a time, and never across a switch. A zeroed
 * lock is free. */
#ifndef CLF_BASE_LOCK_H
#define CLF_BASE_LOCK_H

#include "base/alone.h"
#include "base/compiler.h"
#include "base/invariant.h"

#include <stdint.h>

struct clf_lock {
    _Atomic uint32_t held;
};

__attribute__((cold)) void clf__lock_contended(struct clf_lock *lock);

static inline void clf__lock(struct clf_lock *lock)
{
    if (CLF_THREAD_IS_ALONE && CLF_LIKELY(!CLF_PEEK(lock->held))) {
        CLF_POKE(lock->held, 1);
        atomic_signal_fence(memory_order_acquire);
        return;
    }
    /* Acquire: pairs with the last holder's release. */
    if (CLF_UNLIKELY(atomic_exchange_explicit(&lock->held, 1, memory_order_acquire)))
        clf__lock_contended(lock);
}

static inline void clf__unlock(struct clf_lock *lock)
{
    CLF_ASSERT(CLF_PEEK(lock->held));
    /* Release: publishes what was done under the lock. The lock is not touched afterwards, so the
     * next holder may free it. */
    atomic_store_explicit(&lock->held, 0, memory_order_release);
}

#endif
