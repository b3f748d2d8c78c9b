/* aarch64: a system call that a signal has interrupted, as its handler sees it. */
#ifndef CLF_ARCH_INTERRUPTED_H
#define CLF_ARCH_INTERRUPTED_H

#include "context.h"

static inline long clf__interrupted_result(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[0];
}

/* Whether the interrupted call had these arguments, judging by the registers that it preserves. */
static inline bool clf__interrupted_call_had(const ucontext_t *context,
                                             const uintptr_t arguments[6])
{
    for (size_t i = 1; i < 6; i++)
        if (context->uc_mcontext.regs[i] != arguments[i])
            return false;
    return true;
}

static inline void clf__interrupted_call_return(ucontext_t *context, long result)
{
    context->uc_mcontext.regs[0] = (uint64_t)result;
}

/* Makes the thread repeat the call once the handler returns. */
static inline void clf__interrupted_call_repeat(ucontext_t *context, long number,
                                                const uintptr_t arguments[6])
{
    (void)number; /* the result replaced the first argument */
    context->uc_mcontext.regs[0] = arguments[0];
    context->uc_mcontext.pc -= 4; /* svc */
}

#endif
