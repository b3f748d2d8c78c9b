/* Decides whether each stack is complete and, if not, what the evidence shows to be the cause. */
#ifndef CLF_CHECK_DIAGNOSE_H
#define CLF_CHECK_DIAGNOSE_H

#include "check/evidence.h"

/* A finding refines a cause, enough to choose its remedy. */
enum clf_finding {
    CLF_COMPLETE,
    CLF_FRAMES_BEYOND_ROOT,
    CLF_UNMARKED_ROOT,
    CLF_PLANTED_RETURN,
    CLF_NO_RETURN_ADDRESS,
    CLF_BEYOND_GO_ROOT,
    CLF_NO_CFI,
    CLF_ROOT_WITHOUT_CFI,
    CLF_GO_ROOT_WITHOUT_CFI,
    CLF_UNINDEXED_CFI,
    CLF_STALE_ASSEMBLY_CFI,
    CLF_PUSH_WITHOUT_CFI,
    CLF_STUB_WITHOUT_CFI,
    CLF_VDSO_UNAVAILABLE,
    CLF_NO_FRAME_POINTERS,
    CLF_UNSEEN_CALLER,
    CLF_OVERWRITTEN_FP,
    CLF_GO_ASSEMBLY,
    CLF_COPY_TOO_SMALL,
    CLF_COPY_STOPS_AT_HOLE,
    CLF_DEPTH_LIMIT,
    CLF_COMPILER_EPILOGUE,
    CLF_OBJECT_UNREADABLE,
    CLF_LOST_AFTER_EXEC,
    CLF_LOST_AFTER_SIGNAL,
    CLF_LOST_IN_THROW,
    CLF_NOTHING_COPIED,
    CLF_UNEXPLAINED,
};

struct clf_diagnosis {
    enum clf_finding finding;
    const struct clf_site *site;     /* the root, or the last good frame; NULL if there is none */
    const struct clf_origin *origin; /* the object at fault, or NULL */
};

/* Returns a diagnosis for each of the profile's stacks, for the caller to free. */
struct clf_diagnosis *clf_diagnose(const struct clf_evidence *evidence);

/* Whether a stack is one to judge: the kernel's own work leaves no user stack to walk. */
bool clf_stack_is_judged(const struct clf_stack *stack);

bool clf_is_unterminated(enum clf_finding finding);

/* Whether the loss is a gap in the CFI of the system's C library, as in clone or sigreturn. Other
 * system libraries are not excused such gaps: theirs may be a fiber switch. */
bool clf_is_c_library_cfi(const struct clf_diagnosis *diagnosis);

#endif
