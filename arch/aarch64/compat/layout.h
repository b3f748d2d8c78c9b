/* aarch64: where Boost.Context and glibc keep a suspended context's registers. */
#ifndef CLF_ARCH_COMPAT_LAYOUT_H
#define CLF_ARCH_COMPAT_LAYOUT_H

#include "compat.h"

/* Offsets in struct clf_fcontext. */
#define CLF_FCONTEXT_D8 0
#define CLF_FCONTEXT_X19 64
#define CLF_FCONTEXT_PC 160
#define CLF_FCONTEXT_TAG 168
#define CLF_FCONTEXT_SIZE 176

/* Offsets in ucontext_t. Its FP state is a struct fpsimd_context. */
#define CLF_UC_MASK 40
#define CLF_UC_X0 184
#define CLF_UC_SP 432
#define CLF_UC_PC 440
#define CLF_UC_FP_STATE 464

#define CLF_FPSIMD_MAGIC 0x46508001
#define CLF_FPSIMD_FPSR 8 /* and FPCR after it */
#define CLF_FPSIMD_Q8 144
#define CLF_FPSIMD_SIZE 528

#ifndef __ASSEMBLER__

#include <signal.h>
#include <ucontext.h>

/* An fcontext_t points to one of these, on its stack. The layout is Boost's, and the tag fills its
 * padding. Like Boost's, it has no FP control state. */
struct clf_fcontext {
    uint64_t d8_to_d15[8];
    const void *x19, *x20, *x21_to_x28[8], *x29, *x30, *pc;
    const struct clf_fcontext *tag; /* its own address, which the switch has at hand */
};
CLF_ASSERT_OFFSET(struct clf_fcontext, d8_to_d15, CLF_FCONTEXT_D8);
CLF_ASSERT_OFFSET(struct clf_fcontext, x19, CLF_FCONTEXT_X19);
CLF_ASSERT_OFFSET(struct clf_fcontext, pc, CLF_FCONTEXT_PC);
CLF_ASSERT_OFFSET(struct clf_fcontext, tag, CLF_FCONTEXT_TAG);
_Static_assert(sizeof(struct clf_fcontext) == CLF_FCONTEXT_SIZE, "the assembly has another size");

CLF_ASSERT_OFFSET(ucontext_t, uc_sigmask, CLF_UC_MASK);
CLF_ASSERT_OFFSET(ucontext_t, uc_mcontext.regs, CLF_UC_X0);
CLF_ASSERT_OFFSET(ucontext_t, uc_mcontext.sp, CLF_UC_SP);
CLF_ASSERT_OFFSET(ucontext_t, uc_mcontext.pc, CLF_UC_PC);
CLF_ASSERT_OFFSET(ucontext_t, uc_mcontext.__reserved, CLF_UC_FP_STATE);
CLF_ASSERT_OFFSET(struct fpsimd_context, fpsr, CLF_FPSIMD_FPSR);
CLF_ASSERT_OFFSET(struct fpsimd_context, vregs[8], CLF_FPSIMD_Q8);
_Static_assert(sizeof(struct fpsimd_context) == CLF_FPSIMD_SIZE, "the assembly has another size");

static inline void clf__fcontext_init(struct clf_fcontext *context, struct clf_context_start start)
{
    context->x19 = start.function;
    context->x20 = start.finish;
    context->x29 = start.frame;
    context->x30 = context->pc = clf__context_addresses.start;
    context->tag = context;
}

static inline void clf__ucontext_init(ucontext_t *context, struct clf_context_start start)
{
    mcontext_t *machine = &context->uc_mcontext;
    machine->pc = machine->regs[30] = (uintptr_t)clf__context_addresses.start;
    machine->sp = machine->regs[29] = (uintptr_t)start.frame;
    machine->regs[19] = (uintptr_t)start.function;
    machine->regs[20] = (uintptr_t)start.finish;
    machine->regs[21] = (uintptr_t)start.link;
    machine->regs[22] = (uintptr_t)start.stack_arguments;
}

#define CLF_ARGUMENT_REGISTERS 8

static inline void clf__ucontext_set_argument(ucontext_t *context, size_t index, uintptr_t value)
{
    context->uc_mcontext.regs[index] = value;
}

#endif
#endif
