/* Short names for branch hints, attributes, relaxed atomic accesses and the like. */
#ifndef CLF_BASE_COMPILER_H
#define CLF_BASE_COMPILER_H

#include <stdatomic.h>
#include <stdint.h>

#define CLF_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CLF_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Relaxed accesses, which order nothing. They are for a word that has one writer at a time, or is
 * only a hint, or is ordered by a lock or a fence that a comment nearby names. Any other access to
 * an atomic without an explicit order is sequentially consistent. */
#define CLF_PEEK(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define CLF_POKE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)

/* Hides a variable's value from the compiler, which then treats it as a new one. Whatever is live
 * across a switch is kept in memory for its whole life, so such a value is renewed just before. */
#define CLF_RENEW(variable) __asm__("" : "+r"(variable))

/* Marks a public function that uses thread-locals. If LTO inlined it into a fiber that moves to
 * another thread at a switch, it could reuse the address of the old thread's variable. */
#define CLF_USES_THREAD_LOCALS __attribute__((noinline))

static inline int64_t clf__min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t clf__max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

#endif
