#include "base/lock.h"

#include "base/compiler.h"
#include "base/futex.h"

enum {
    HELD = 1,
    WANTED = 1 << 16,
    PATIENCE = 32, /* spins before a waiter wants the lock, and may take one that is wanted */
    SPINS_PER_PAUSE = 128,
};

void clf__lock_contended(struct clf_lock *lock)
{
    for (unsigned spins = 0;; spins++) {
        /* Spin on a load, which does not take the cache line from the holder. */
        uint32_t word = CLF_PEEK(lock->word);
        bool has_waited = spins >= PATIENCE;
        /* Acquire, as in clf__lock. */
        if ((word == 0 || (word == WANTED && has_waited)) &&
            atomic_compare_exchange_strong_explicit(&lock->word, &word, HELD, memory_order_acquire,
                                                    memory_order_relaxed))
            return;
        if (word == HELD && has_waited)
            CLF_POKE(lock->wanted, 1);
        /* A waiter spins again after each pause, or it would miss the turn that it asked for. */
        bool pauses = spins % SPINS_PER_PAUSE == SPINS_PER_PAUSE - 1;
        clf__back_off(pauses ? CLF_BACK_OFF_SPINS + spins / SPINS_PER_PAUSE : 0);
    }
}
