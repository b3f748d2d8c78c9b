/* How one thread waits for another: futexes, backing off, and a fence on other threads. */
#ifndef CLF_BASE_FUTEX_H
#define CLF_BASE_FUTEX_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Sleeps while *word is `expected`, and may return early. Returns false if the monotonic clock has
 * reached `until`, which may be CLF_NEVER. It keeps errno. */
bool clf__futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t until);
void clf__futex_wake(_Atomic uint32_t *word);

/* Pauses in a spin loop, so that the thread being waited for can run. Higher values of `attempt`
 * pause for longer, and from CLF_BACK_OFF_SPINS on they give up the CPU. */
#define CLF_BACK_OFF_SPINS 100
void clf__back_off(unsigned attempt);

/* Acts as a full fence on every thread of the process, so that a fast path can do without one. The
 * fast path stores, and then reads a flag, with only a compiler barrier between. The slow path sets
 * the flag, calls this, and then reads what was stored. Either the fast path sees the flag, or the
 * slow path sees the store. */
void clf__fence_every_thread(void);

#endif
