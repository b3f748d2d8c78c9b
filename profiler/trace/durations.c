#include "trace/durations.h"

#include "base/memory.h"

#include <stdlib.h>

void clf_durations_add(struct clf_durations *durations, int64_t length)
{
    durations->items = clf_grow(durations->items, durations->count, sizeof length);
    durations->items[durations->count++] = length;
}

static int shortest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void clf_durations_sort(struct clf_durations *durations)
{
    if (durations->count)
        qsort(durations->items, durations->count, sizeof *durations->items, shortest_first);
}

int64_t clf_percentile(const struct clf_durations *sorted, size_t percent)
{
    return sorted->count ? sorted->items[(sorted->count * percent + 99) / 100 - 1] : 0;
}
