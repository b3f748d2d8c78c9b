/* Clocks, in nanoseconds. */
#ifndef CLF_BASE_CLOCK_H
#define CLF_BASE_CLOCK_H

#include <clearfiber/deadline.h>

#include <time.h>

#define CLF_NEVER INT64_MAX

static inline int64_t clf__read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * CLF_SECOND + now.tv_nsec;
}

int64_t clf__now(void);

#endif
