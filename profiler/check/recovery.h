/* What our own unwinder makes of a recording that is being checked. */
#ifndef CLF_CHECK_RECOVERY_H
#define CLF_CHECK_RECOVERY_H

#include "base/error.h"
#include "symbols/finder.h"

struct clf_recovery {
    bool is_known;     /* our reader could read the file */
    bool is_judged;    /* there was no perf, so the check's figures are ours too */
    bool is_recorders; /* they are, because our recorder unwound the stacks and perf never will */
    uint64_t samples;
    uint64_t complete; /* those that reach a root, with a gap or not */
    uint64_t lost;     /* including those that perf counts only at its exit, and does not print */
    uint64_t by_verdict[CLF_STACK_VERDICTS];
    /* If most stacks may lack callers, the commonest leaf among them: "NAME in OBJECT". */
    char gapped_leaf[512];
    enum clf_runtime gapped_runtime; /* which made that object */
    struct clf_jits jits;            /* the caller frees its `items` */
};

/* Reads a perf.data file without perf. `judged` is the profile for clf_check: perf's, to which this
 * adds what perf omitted, or else an empty one, which gets our stacks. `name` is for messages. */
bool clf_recover(const char *path, const char *name, const struct clf_search *search,
                 struct clf_recovery *recovery, struct clf_profile *judged,
                 struct clf_error *error);

#endif
