/* Finds out which pages of a stack hold memory, without touching them. */
#ifndef CLF_STACK_RESIDENCY_H
#define CLF_STACK_RESIDENCY_H

/* Serves a short series of queries on one thread. Zeroed, it is ready for the first. */
struct clf_residency {
    enum {
        CLF_RESIDENCY_UNDECIDED,
        CLF_RESIDENCY_BY_MINCORE,
        CLF_RESIDENCY_BY_PAGEMAP,
    } method;
    int pagemap; /* a descriptor, or -1 if the file cannot be opened */
};

/* Returns the lowest page from `low` up to `high` that is in memory, or `high` if there is none.
 * Both are page-aligned. A page that the kernel will not tell about counts as being in memory. */
char *clf__residency_first(struct clf_residency *residency, char *low, char *high);

void clf__residency_deinit(struct clf_residency *residency);

#endif
