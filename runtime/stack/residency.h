/* Finds out which pages of a stack hold memory. */
#ifndef CLF_STACK_RESIDENCY_H
#define CLF_STACK_RESIDENCY_H

#include <stdbool.h>
#include <stdint.h>

/* Serves a short series of queries on one thread. Zeroed, it is ready for the first. */
struct clf_residency {
    enum {
        CLF_RESIDENCY_UNDECIDED,
        CLF_RESIDENCY_BY_MINCORE,
        CLF_RESIDENCY_BY_PAGEMAP,
        CLF_RESIDENCY_BY_READING,
    } method;
    int pagemap; /* a descriptor, for that method */
};

/* Returns the lowest page from `low` up to `high` that is in memory, or `high` if there is none.
 * Both are page-aligned. Where the kernel cannot be asked, it may miss pages under a long run of
 * zeros. */
char *clf__residency_first(struct clf_residency *residency, char *low, char *high);

/* Adds to *bytes how much of that range is in memory. It never touches the range, which may be
 * unmapped meanwhile. Returns false if the kernel cannot be asked. */
bool clf__residency_add(struct clf_residency *residency, char *low, const char *high,
                        uint64_t *bytes);

void clf__residency_deinit(struct clf_residency *residency);

#endif
