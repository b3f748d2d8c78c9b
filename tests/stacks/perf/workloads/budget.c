#include "budget.h"

#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>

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
