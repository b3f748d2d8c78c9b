/* A spin lock. It is held for a few list operations at a time, and never across a switch. A zeroed
 * lock is free.
 *
 * A thread that unlocks and locks again would nearly always beat one that waits, since it has the
 * cache line. So a thread that has waited for a while marks the lock as wanted, and newcomers must
 * then wait as long. It is not a queue, in which one preempted waiter would stop all the others. */
#ifndef CLF_BASE_LOCK_H
#define CLF_BASE_LOCK_H

#include "base/alone.h"
#include "base/compiler.h"
#include "base/invariant.h"

#include <stdint.h>

struct clf_lock {
    union {
        _Atomic uint32_t word; /* both halves; both architectures are little-endian */
        struct {
            _Atomic uint16_t held, wanted;
        };
    };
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
    if (CLF_UNLIKELY(!atomic_compare_exchange_strong_explicit(
            &lock->word, &(uint32_t){0}, 1, memory_order_acquire, memory_order_relaxed)))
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
