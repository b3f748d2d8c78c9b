#include "base/lock.h"

#include "base/compiler.h"
#include "base/futex.h"

void clf__lock_contended(struct clf_lock *lock)
{
    /* Spin on a load, which does not take the cache line from the holder. Acquire, as in
     * clf__lock. */
    for (unsigned attempt = 0;
         CLF_PEEK(lock->held) || atomic_exchange_explicit(&lock->held, 1, memory_order_acquire);
         attempt++)
        clf__back_off(attempt);
}
