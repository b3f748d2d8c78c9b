/* How long a recorded program runs, and what it burns that time on. */
#ifndef CLF_TEST_BUDGET_H
#define CLF_TEST_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A function that a known call chain names: never inlined, cloned or merged. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* Allows 300 ms, times CLEARFIBER_TEST_SCALE if set. It counts user CPU time, so
 * the number of samples depends on neither the machine's load nor its kernel. */
void budget_start(void);

/* A system call: ask about once a millisecond. */
bool budget_is_left(void);

/* The CPU time spent so far in one part of a workload, in nanoseconds. */
typedef _Atomic int64_t budget_account;

/* Repeats `statement` until the CPU time spent in it is `percent` of all that the process has used.
 * Samples follow CPU time, so the statement gets that share of them however costly the rest is on
 * this machine. It should take some microseconds, and stay on its thread. The clocks are read by
 * calls, so the known chain needs a `*` after the function that uses this. */
#define KEEP_SHARE(account, percent, statement)           \
    while (budget_is_owed(account, percent)) {            \
        int64_t share_began = budget_thread_time();       \
        statement;                                        \
        *(account) += budget_thread_time() - share_began; \
    }

bool budget_is_owed(const budget_account *account, unsigned percent);
int64_t budget_thread_time(void);

/* Computes in the caller's own frame, for a nanosecond or two a step. */
static inline __attribute__((always_inline)) void burn(unsigned steps)
{
    uint64_t state = 1;
    while (steps-- > 0) {
        state = state * 0x9e3779b97f4a7c15 + steps;
        __asm__ volatile("" : "+r"(state));
    }
}

#endif
