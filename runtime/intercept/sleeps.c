/* The hooks of the sleeps, which neither a cancel nor a signal cuts short. */
#include "intercept/scope.h"

#include <sched.h>
#include <unistd.h>

static int sleep_until(clf_deadline deadline)
{
    int callers_errno = errno;
    clf_shield_begin();
    clf_sleep(deadline);
    clf_shield_end();
    errno = callers_errno;
    return 0;
}

HOOK unsigned sleep(unsigned seconds)
{
    if (!INTERCEPTS())
        return NEXT(sleep)(seconds);
    return (unsigned)sleep_until(clf_after(seconds * CLF_SECOND));
}

HOOK int usleep(useconds_t microseconds)
{
    if (!INTERCEPTS())
        return NEXT(usleep)(microseconds);
    return sleep_until(clf_after(microseconds * CLF_MICROSECOND));
}

HOOK int nanosleep(const struct timespec *length, struct timespec *left)
{
    if (!INTERCEPTS() || !length || !clf__is_valid_time(length))
        return NEXT(nanosleep)(length, left);
    return sleep_until(clf__deadline_in(length));
}

static bool has_come(clockid_t clock, const struct timespec *instant)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec != instant->tv_sec ? now.tv_sec > instant->tv_sec
                                         : now.tv_nsec >= instant->tv_nsec;
}

HOOK int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                         struct timespec *left)
{
    bool is_wall_clock = clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME ||
                         clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
    if (!INTERCEPTS() || !is_wall_clock || !time || !clf__is_valid_time(time))
        return NEXT(clock_nanosleep)(clock, flags, time, left);
    if (!(flags & TIMER_ABSTIME))
        return sleep_until(clf__deadline_in(time));
    do /* the clock may have been set back */
        sleep_until(clf__deadline_at(clock, time));
    while (!has_come(clock, time));
    return 0;
}

/* A library that spins may be waiting for a fiber of this very worker. */
HOOK int sched_yield(void)
{
    return INTERCEPTS() ? sleep_until(CLF_NO_WAIT) : NEXT(sched_yield)();
}

ANCHOR(sleeps);
