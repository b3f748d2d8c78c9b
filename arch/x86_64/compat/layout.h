/* x86_64: where Boost.Context and glibc keep a suspended context's registers. */
#ifndef CLF_ARCH_COMPAT_LAYOUT_H
#define CLF_ARCH_COMPAT_LAYOUT_H

#include "compat.h"

/* Offsets in struct clf_fcontext. */
#define CLF_FCONTEXT_MXCSR 0
#define CLF_FCONTEXT_X87 4
#define CLF_FCONTEXT_TAG 6
#define CLF_FCONTEXT_R12 8
#define CLF_FCONTEXT_PC 56

/* As the top of a word, it is part of no pointer. */
#define CLF_OUR_TAG 0xc1fb

/* Offsets in ucontext_t. */
#define CLF_UC_R8 40
#define CLF_UC_R9 48
#define CLF_UC_R12 72
#define CLF_UC_R13 80
#define CLF_UC_R14 88
#define CLF_UC_R15 96
#define CLF_UC_RDI 104
#define CLF_UC_RSI 112
#define CLF_UC_RBP 120
#define CLF_UC_RBX 128
#define CLF_UC_RDX 136
#define CLF_UC_RCX 152
#define CLF_UC_RSP 160
#define CLF_UC_RIP 168
#define CLF_UC_FP_POINTER 224
#define CLF_UC_MASK 296
#define CLF_UC_FP_STATE 424
#define CLF_UC_MXCSR 448

#ifndef __ASSEMBLER__

#include <ucontext.h>

/* An fcontext_t points to one of these, on its stack. The layout is that of Boost up to 1.80,
 * where Folly finds the frame pointer and the return address. The tag fills Boost's padding. */
struct clf_fcontext {
    uint32_t mxcsr;
    uint16_t x87_control, tag;
    const void *r12, *r13, *r14, *r15, *rbx, *rbp, *pc;
};
CLF_ASSERT_OFFSET(struct clf_fcontext, mxcsr, CLF_FCONTEXT_MXCSR);
CLF_ASSERT_OFFSET(struct clf_fcontext, x87_control, CLF_FCONTEXT_X87);
CLF_ASSERT_OFFSET(struct clf_fcontext, tag, CLF_FCONTEXT_TAG);
CLF_ASSERT_OFFSET(struct clf_fcontext, r12, CLF_FCONTEXT_R12);
CLF_ASSERT_OFFSET(struct clf_fcontext, pc, CLF_FCONTEXT_PC);

#define CLF_ASSERT_REGISTER(name) \
    CLF_ASSERT_OFFSET(ucontext_t, uc_mcontext.gregs[REG_##name], CLF_UC_##name)
CLF_ASSERT_REGISTER(R8);
CLF_ASSERT_REGISTER(R9);
CLF_ASSERT_REGISTER(R12);
CLF_ASSERT_REGISTER(R13);
CLF_ASSERT_REGISTER(R14);
CLF_ASSERT_REGISTER(R15);
CLF_ASSERT_REGISTER(RDI);
CLF_ASSERT_REGISTER(RSI);
CLF_ASSERT_REGISTER(RBP);
CLF_ASSERT_REGISTER(RBX);
CLF_ASSERT_REGISTER(RDX);
CLF_ASSERT_REGISTER(RCX);
CLF_ASSERT_REGISTER(RSP);
CLF_ASSERT_REGISTER(RIP);
CLF_ASSERT_OFFSET(ucontext_t, uc_mcontext.fpregs, CLF_UC_FP_POINTER);
CLF_ASSERT_OFFSET(ucontext_t, uc_sigmask, CLF_UC_MASK);
CLF_ASSERT_OFFSET(ucontext_t, __fpregs_mem, CLF_UC_FP_STATE);
CLF_ASSERT_OFFSET(ucontext_t, __fpregs_mem.mxcsr, CLF_UC_MXCSR);

/* A new context takes its maker's FP control state. */
static inline void clf__fcontext_init(struct clf_fcontext *context, struct clf_context_start start)
{
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(context->mxcsr), "=m"(context->x87_control));
    context->tag = CLF_OUR_TAG;
    context->r12 = start.finish;
    context->rbx = start.function;
    context->rbp = start.frame;
    context->pc = clf__context_addresses.start;
}

static inline void clf__ucontext_init(ucontext_t *context, struct clf_context_start start)
{
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RIP] = (greg_t)clf__context_addresses.start;
    registers[REG_RSP] = registers[REG_RBP] = (greg_t)start.frame;
    registers[REG_RBX] = (greg_t)start.function;
    registers[REG_R12] = (greg_t)start.finish;
    registers[REG_R13] = (greg_t)start.link;
    registers[REG_R14] = (greg_t)start.stack_arguments;
}

#define CLF_ARGUMENT_REGISTERS 6

static inline void clf__ucontext_set_argument(ucontext_t *context, size_t index, uintptr_t value)
{
    static const unsigned char registers[CLF_ARGUMENT_REGISTERS] = {REG_RDI, REG_RSI, REG_RDX,
                                                                    REG_RCX, REG_R8,  REG_R9};
    context->uc_mcontext.gregs[registers[index]] = (greg_t)value;
}

#endif
#endif
