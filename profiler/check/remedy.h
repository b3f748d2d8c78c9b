/* The words for each finding: the cause's stable name, and what to do about it. */
#ifndef CLF_CHECK_REMEDY_H
#define CLF_CHECK_REMEDY_H

#include "check/diagnose.h"

struct clf_cause {
    const char *code;  /* for JSON */
    const char *title; /* for people */
};

struct clf_cause clf_cause_of(enum clf_finding finding);

/* Returns advice for frames without names, for the caller to free. */
char *clf_names_remedy(const struct clf_origin *origin, const struct clf_jits *jits);

/* Likewise for a broken stack. `bytes_wanted` is the largest among the stacks. */
char *clf_remedy(const struct clf_diagnosis *diagnosis, enum clf_runtime runtime,
                 const struct clf_profile *profile, uint64_t bytes_wanted);

#endif
