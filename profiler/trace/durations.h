/* A list of lengths of time, for their percentiles. A zeroed one is empty. */
#ifndef CLF_TRACE_DURATIONS_H
#define CLF_TRACE_DURATIONS_H

#include <stddef.h>
#include <stdint.h>

struct clf_durations {
    int64_t *items; /* for the owner to free */
    size_t count;
};

void clf_durations_add(struct clf_durations *durations, int64_t length);
void clf_durations_sort(struct clf_durations *durations);

/* By nearest rank, for 1 to 100 percent; 0 if the list is empty. */
int64_t clf_percentile(const struct clf_durations *sorted, size_t percent);

#endif
