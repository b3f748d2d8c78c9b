#include "budget.h"

#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECONDS 0.3

static double end;

static double user_seconds(void)
{
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) != 0)
        err(1, "getrusage");
    return (double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6;
}

void budget_start(void)
{
    const char *text = getenv("CLEARFIBER_TEST_SCALE");
    char *rest;
    double scale = strtod(text ? text : "1", &rest);
    if (*rest || !(scale > 0 && scale <= 1000))
        errx(1, "CLEARFIBER_TEST_SCALE must be a number above 0 and at most 1000");
    end = user_seconds() + SECONDS * scale;
}

bool budget_is_left(void)
{
    return user_seconds() < end;
}

/* The vDSO only passes CPU clocks on to the kernel, so it is left out of the stacks. */
static int64_t cpu_time(clockid_t clock)
{
    struct timespec used;
    if (syscall(SYS_clock_gettime, clock, &used) != 0)
        err(1, "clock_gettime");
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

bool budget_is_owed(const budget_account *account, unsigned percent)
{
    return *account * 100 < cpu_time(CLOCK_PROCESS_CPUTIME_ID) * percent;
}

int64_t budget_thread_time(void)
{
    return cpu_time(CLOCK_THREAD_CPUTIME_ID);
}
