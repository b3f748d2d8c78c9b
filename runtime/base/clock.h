/* Clocks, in nanoseconds. */
#ifndef CLF_BASE_CLOCK_H
#define CLF_BASE_CLOCK_H

#include <clearfiber/deadline.h>

#include <sys/types.h>
#include <time.h>

#define CLF_NEVER INT64_MAX

static inline int64_t clf__read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * CLF_SECOND + now.tv_nsec;
}

/* Reads CLOCK_MONOTONIC. */
int64_t clf__now(void);

/* The clock of a thread's CPU time: what pthread_getcpuclockid gives, but for a thread that is
 * known only by its kernel id. The encoding is part of the kernel's ABI. */
static inline clockid_t clf__thread_cpu_clock(pid_t tid)
{
    const unsigned per_thread = 4, scheduler_time = 2;
    return (clockid_t)(~(unsigned)tid << 3 | per_thread | scheduler_time);
}

#endif
