/* What the assembly of libclearfiber-context, in each architecture's compat/, shares with its C.
 *
 * A new fcontext or ucontext begins in clf_context_start, on the frames that root.h draws. Their
 * spare bytes matter twice here: Folly overwrites the top two words of a fiber's stack. */
#ifndef CLF_ARCH_COMPAT_H
#define CLF_ARCH_COMPAT_H

/* Offsets in struct clf_fcontext_state. */
#define CLF_FCONTEXT_OTHER_JUMP 0
#define CLF_FCONTEXT_OTHER_ONTOP 8
#define CLF_FCONTEXT_MADE_ANY 16
#define CLF_FCONTEXT_ALWAYS_LOADS_FP 17

/* The arguments of clf__ucontext_target. */
#define CLF_MAKECONTEXT 0
#define CLF_SWAPCONTEXT 1
#define CLF_SETCONTEXT 2

/* Offsets in struct clf_stack_arguments. */
#define CLF_ARGUMENTS_FUNCTION 0
#define CLF_ARGUMENTS_COUNT 8

/* The bytes of a signal mask, to the kernel. */
#define CLF_KERNEL_MASK_SIZE 8

#ifndef __ASSEMBLER__

#include "root.h"

#include <stddef.h>

#define CLF_ASSERT_OFFSET(type, field, offset)                                                     \
    _Static_assert(offsetof(type, field) == (offset), "the assembly looks for " #field " elsewher" \
                                                      "e")

extern CLF_HIDDEN struct clf_fcontext_state {
    /* While one of these is set, that call looks for our tag in its target. It passes any other
     * target on to this function, with every argument register as it came. */
    void *_Atomic other_jump, *_Atomic other_ontop;
    atomic_bool made_any;        /* until then, what looks like our tag is chance */
    atomic_bool always_loads_fp; /* see switch_fp_control in x86_64/switch.S */
} clf__fcontext;
CLF_ASSERT_OFFSET(struct clf_fcontext_state, other_jump, CLF_FCONTEXT_OTHER_JUMP);
CLF_ASSERT_OFFSET(struct clf_fcontext_state, other_ontop, CLF_FCONTEXT_OTHER_ONTOP);
CLF_ASSERT_OFFSET(struct clf_fcontext_state, made_any, CLF_FCONTEXT_MADE_ANY);
CLF_ASSERT_OFFSET(struct clf_fcontext_state, always_loads_fp, CLF_FCONTEXT_ALWAYS_LOADS_FP);

/* Until this is set, each ucontext call asks clf__ucontext_target where it should go. */
extern CLF_HIDDEN atomic_bool clf__serves_ucontext;
CLF_HIDDEN void *clf__ucontext_target(int call);

/* Sets errno from a system call's result, and returns -1. */
CLF_HIDDEN int clf__ucontext_failed(long result);

/* The arguments of a ucontext's function that do not fit in registers. */
struct clf_stack_arguments {
    void (*function)(void);
    size_t count; /* even, to keep the stack aligned, and never 0 */
    uintptr_t words[];
};
CLF_ASSERT_OFFSET(struct clf_stack_arguments, function, CLF_ARGUMENTS_FUNCTION);
CLF_ASSERT_OFFSET(struct clf_stack_arguments, count, CLF_ARGUMENTS_COUNT);

/* What clf_context_start is given, in callee-saved registers. */
struct clf_context_start {
    struct clf_root_frame *frame;
    const void *function;
    void (*finish)(void *link); /* called if the function returns, and never returns itself */
    void *link;
    const struct clf_stack_arguments *stack_arguments; /* if the function is clf_context_call */
};

/* Addresses inside clf_fiber_root and clf_context_start, and that of clf_context_call. */
extern CLF_HIDDEN const struct {
    const void *root, *start, *call;
} clf__context_addresses;

/* Whether the CPU checks this thread's returns against a shadow stack, which we do not switch. */
CLF_HIDDEN bool clf__has_shadow_stack(void);

static inline uintptr_t clf__align_stack(uintptr_t top)
{
    return top & ~(uintptr_t)15;
}

static inline struct clf_root_frame *clf__plant_context_root(uintptr_t top)
{
    struct clf_root_frame *frame = (struct clf_root_frame *)clf__align_stack(top) - 1;
    atomic_init(&frame->start.caller_fp, NULL);
    atomic_init(&frame->start.return_address, clf__context_addresses.root);
    return frame;
}

#endif
#endif
