/* The clock, the futex, signals and the CPU count: what the scheduler asks of the kernel. */
#ifndef CLF_SCHED_OS_H
#define CLF_SCHED_OS_H

#include <clearfiber/deadline.h>

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#define CLF_NEVER INT64_MAX

static inline int64_t clf__read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * CLF_SECOND + now.tv_nsec;
}

int64_t clf__now(void);

/* Sleeps while *word is `expected`. May return early; false once `until` has passed. */
bool clf__futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t until);
void clf__futex_wake(_Atomic uint32_t *word);

/* Lets a thread that we wait for have the CPU. Later attempts pause for longer. */
void clf__back_off(unsigned attempt);

/* A worker makes a store and then reads an observer's flag, with no fence. Whoever sets the flag
 * supplies one on its behalf, so either the worker sees the flag, or the setter sees the store. */
void clf__fence_every_thread(void);

/* Takes faults and profilers' ticks out of a mask that is meant to block everything. */
void clf__keep_own_signals_open(sigset_t *mask);

/* The lesser of the thread's affinity and its cgroups' quota, rounded up. Files are read
 * under `root`, which is "" except in tests. */
unsigned clf__usable_cpus(const char *root);

#endif
