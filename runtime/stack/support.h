/* Small things that the whole library uses: aborting, invariants and options structs. */
#ifndef CLF_SUPPORT_H
#define CLF_SUPPORT_H

#include <clearfiber/base.h>

#include <stdatomic.h>
#include <string.h>

#define CLF_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CLF_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Relaxed accesses, which order nothing. They are for a word that has one writer at a time, or is
 * only a hint, or is ordered by a lock or a fence that a comment nearby names. Any other atomic
 * that is used without an explicit order is sequentially consistent. */
#define CLF_PEEK(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define CLF_POKE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)

/* For public functions. Inlined by LTO into code that changes threads at a switch, they
 * could reuse the address of the old thread's variable. */
#define CLF_USES_THREAD_LOCALS __attribute__((noinline))

/* Prints one line on standard error, with control characters replaced. It does not allocate. */
__attribute__((cold, format(printf, 1, 2))) void clf__print(const char *format, ...);

/* Prints "clearfiber: " and the message on standard error, and aborts. */
__attribute__((noreturn, cold, format(printf, 1, 2))) void clf__fatal(const char *format, ...);

#if !defined(NDEBUG) || defined(CLF_CHECK_INVARIANTS)
#define CLF_ASSERT(condition) \
    ((condition) ? (void)0    \
                 : clf__fatal("%s:%d: broken invariant: %s", __FILE__, __LINE__, #condition))
#else
#define CLF_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

int clf__options_convert(void *ours, size_t our_size, const void *theirs, size_t their_size);

/* Copies a caller's options, whose struct may be older or newer than ours, or NULL.
 * Returns 0, or -E2BIG if it sets a field that we lack. */
static inline int clf__options_read(void *ours, size_t our_size, const void *theirs,
                                    size_t their_size)
{
    if (!theirs)
        memset(ours, 0, our_size);
    else if (CLF_LIKELY(their_size == our_size))
        memcpy(ours, theirs, our_size);
    else
        return clf__options_convert(ours, our_size, theirs, their_size);
    return 0;
}

#endif
