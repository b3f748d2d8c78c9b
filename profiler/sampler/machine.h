/* What the sampler knows of each architecture. */
#ifndef CLF_SAMPLER_MACHINE_H
#define CLF_SAMPLER_MACHINE_H

#include <stdbool.h>
#include <ucontext.h>

#if defined(__x86_64__)

#include <libunwind-x86_64.h>

#define CLF_LIBUNWIND "libunwind-x86_64.so.8"
#define CLF_SIGRETURN_CODE 0x0f0000000fc0c748 /* mov $15, %rax; the first byte of syscall */

static inline bool clf__interrupted_register(const ucontext_t *context, unw_regnum_t number,
                                             unw_word_t *value)
{
    /* In DWARF's order, which is libunwind's. */
    static const int places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    if (number < 0 || number > UNW_X86_64_RIP)
        return false;
    *value = (unw_word_t)context->uc_mcontext.gregs[places[number]];
    return true;
}

#elif defined(__aarch64__)

#include <libunwind-aarch64.h>

#define CLF_LIBUNWIND "libunwind-aarch64.so.8"
#define CLF_SIGRETURN_CODE 0xd4000001d2801168 /* mov x8, #139; svc #0 */

static inline bool clf__interrupted_register(const ucontext_t *context, unw_regnum_t number,
                                             unw_word_t *value)
{
    if (number >= UNW_AARCH64_X0 && number <= UNW_AARCH64_X30)
        *value = context->uc_mcontext.regs[number];
    else if (number == UNW_AARCH64_SP)
        *value = context->uc_mcontext.sp;
    else if (number == UNW_AARCH64_PC)
        *value = context->uc_mcontext.pc;
    else
        return false;
    return true;
}

#endif
#endif
