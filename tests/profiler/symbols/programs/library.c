#include "work.h"

static __attribute__((noinline)) void hidden(struct tally *tally, unsigned long rounds)
{
    middle(tally, rounds);
}

void __in_library_impl(struct tally *tally, unsigned long rounds)
{
    hidden(tally, rounds);
    tally->sum++;
}
void in_library(struct tally *, unsigned long) __attribute__((alias("__in_library_impl")));
