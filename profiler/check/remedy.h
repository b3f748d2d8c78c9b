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

/* What else a group's remedy depends on. */
struct clf_circumstances {
    enum clf_runtime runtime; /* that made the object at fault */
    uint64_t bytes_wanted;    /* the most among the group's stacks */
    bool runs_generated_code; /* the program does, so perf's DWARF mode is no way out */
};

/* Returns advice for a group of broken stacks, for the caller to free. */
char *clf_remedy(const struct clf_diagnosis *diagnosis, const struct clf_profile *profile,
                 struct clf_circumstances circumstances);

#endif
