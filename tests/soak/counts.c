#include "soak/counts.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

static struct {
    _Alignas(64) _Atomic uint64_t value;
    const char *text;
} counts[] = {
#define AS_ENTRY(name, words) {.text = (words)},
    COUNTS(AS_ENTRY)};

void count(enum count which, uint64_t amount)
{
    atomic_fetch_add_explicit(&counts[which].value, amount, memory_order_relaxed);
}

uint64_t count_of(enum count which)
{
    return counts[which].value;
}

void counts_print(void)
{
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        printf("%14" PRIu64 "  %s\n", count_of((enum count)i), counts[i].text);
}
