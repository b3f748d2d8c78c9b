#include "base/clock.h"

int64_t clf__now(void)
{
    return clf__read_clock(CLOCK_MONOTONIC);
}

clf_deadline clf_after(int64_t nanoseconds)
{
    int64_t instant;
    if (__builtin_add_overflow(clf__now(), nanoseconds, &instant))
        return CLF_FOREVER;
    return (clf_deadline){instant};
}
