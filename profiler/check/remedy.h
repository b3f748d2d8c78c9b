/* The words for each finding: the cause's stable name, and what to do about it. */
#ifndef CLF_CHECK_REMEDY_H
#define CLF_CHECK_REMEDY_H

#include "check/diagnose.h"

struct clf_cause {
    const char *code;  /* for JSON */
    const char *title; /* for people */
};

struct clf_cause clf_cause_of(enum clf_finding finding);

/* Returns advice, for the caller to free. `bytes_wanted` is the largest among the stacks. */
char *clf_remedy(const struct clf_diagnosis *diagnosis, const struct clf_profile *profile,
                 uint64_t bytes_wanted);

#endif
