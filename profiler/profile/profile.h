/* The model that every reader fills: distinct frames, and distinct stacks with their counts.
 * Memory follows the number of distinct stacks, not of samples. A zeroed profile is empty. */
#ifndef CLF_PROFILE_PROFILE_H
#define CLF_PROFILE_PROFILE_H

#include "base/intern.h"

#include <stdbool.h>

enum clf_mode {
    CLF_MODE_FP,
    CLF_MODE_DWARF,
    CLF_MODE_COUNT,
};

struct clf_frame {
    const char *object; /* NULL if the address lies in no known mapping */
    const char *symbol; /* NULL if nameless */
    /* An offset into the object's file, or a plain address without one. For a caller it is
     * the return address minus one, which lies inside the call. */
    uint64_t offset;
    bool is_caller;
};

/* What the kernel was doing for a sample, where that leaves no user stack to walk. */
enum clf_phase {
    CLF_PHASE_RUNNING,
    CLF_PHASE_EXEC,
    CLF_PHASE_EXIT,
};

/* Whether a DWARF unwinder wanted memory above the sample's copy of the stack. */
enum clf_overrun {
    CLF_OVERRUN_NONE,
    CLF_OVERRUN_FULL_COPY, /* the copy had the full size asked for */
    CLF_OVERRUN_HOLE,      /* it stopped at an untouched page, and the stack goes on above */
    CLF_OVERRUN_TOP,       /* it stopped at the top of the stack */
};

struct clf_stack {
    const uint32_t *frames; /* the user frames, leaf first */
    uint32_t depth;
    uint32_t kernel_depth;
    enum clf_phase phase;
    enum clf_overrun overrun;
    uint64_t bytes_wanted; /* with an overrun: the farthest read, from the stack pointer */
    uint64_t samples;
};

struct clf_build_id {
    const char *object;
    const char *hex;
};

struct clf_profile {
    enum clf_mode mode;
    char architecture[32]; /* as uname spells it; empty if not recorded */
    uint32_t copy_size;    /* bytes of stack that a DWARF sample asked for */
    uint32_t max_depth;
    uint64_t lost;
    uint64_t execs;

    struct clf_build_id *build_ids;
    size_t build_id_count;
    struct clf_stack *stacks;
    size_t stack_count;

    struct clf_intern strings;
    struct clf_intern frames;
    struct clf_intern stack_keys;
};

const char *clf_mode_name(enum clf_mode mode);

/* These copy what they are given. */
uint32_t clf_profile_add_frame(struct clf_profile *profile, const struct clf_frame *frame);
void clf_profile_add_stack(struct clf_profile *profile, const struct clf_stack *stack);
void clf_profile_add_build_id(struct clf_profile *profile, const char *object, const char *hex);

const struct clf_frame *clf_profile_frame(const struct clf_profile *profile, uint32_t number);

/* Returns the build-id recorded for `object`, or NULL. */
const char *clf_profile_build_id(const struct clf_profile *profile, const char *object);

void clf_profile_deinit(struct clf_profile *profile);

#endif
