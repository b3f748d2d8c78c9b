/* x86_64: a system call that a signal has interrupted, as its handler sees it. */
#ifndef CLF_ARCH_INTERRUPTED_H
#define CLF_ARCH_INTERRUPTED_H

#include "context.h"

static inline long clf__interrupted_result(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX];
}

/* Whether the interrupted call had these arguments, judging by the registers that it preserves. */
static inline bool clf__interrupted_call_had(const ucontext_t *context,
                                             const uintptr_t arguments[6])
{
    static const int registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    for (size_t i = 0; i < 6; i++)
        if ((uintptr_t)context->uc_mcontext.gregs[registers[i]] != arguments[i])
            return false;
    return true;
}

static inline void clf__interrupted_call_return(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_RAX] = result;
}

/* Makes the thread repeat the call once the handler returns. */
static inline void clf__interrupted_call_repeat(ucontext_t *context, long number,
                                                const uintptr_t arguments[6])
{
    (void)arguments; /* the result replaced the number */
    context->uc_mcontext.gregs[REG_RAX] = number;
    context->uc_mcontext.gregs[REG_RIP] -= 2; /* syscall */
}

#endif
