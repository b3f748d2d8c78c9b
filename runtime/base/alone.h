/* Doing without atomic instructions while the process has one thread. On most CPUs each takes as
 * long as a whole yield, and a wait or a wake has several.
 *
 * libc keeps the flag. Only this thread could start another, so it cannot change between the test
 * and the store. None of this is for a word that a signal handler writes. */
#ifndef CLF_BASE_ALONE_H
#define CLF_BASE_ALONE_H

#include "base/compiler.h"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define CLF_THREAD_IS_ALONE __libc_single_threaded
#else
#define CLF_THREAD_IS_ALONE 0
#endif

/* atomic_compare_exchange_strong_explicit on the variables `word` and `expected`, with that order
 * on success, and relaxed on failure. */
#define CLF_COMPARE_EXCHANGE(word, expected, desired, order)                                       \
    (!CLF_THREAD_IS_ALONE ? atomic_compare_exchange_strong_explicit(&(word), &(expected), desired, \
                                                                    order, memory_order_relaxed)   \
     : CLF_LIKELY(CLF_PEEK(word) == (expected)) ? (CLF_POKE(word, desired), 1)                     \
                                                : ((expected) = CLF_PEEK(word), 0))

#endif
