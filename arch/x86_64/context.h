/* x86_64: the switch and the FP control state, as the library's C code uses them. */
#ifndef CLF_ARCH_CONTEXT_H
#define CLF_ARCH_CONTEXT_H

#include "root.h"

/* Saves the running context and enters `load`, which may be the same struct.
 * Returns the message of the switch that comes back. */
static inline __attribute__((always_inline)) struct clf_message
clf__context_switch(struct clf_context *save, const struct clf_context *load,
                    struct clf_message message)
{
    register struct clf_context *save_register __asm__("r8") = save;
    register const struct clf_context *load_register __asm__("r9") = load;
    __asm__ volatile("leaq 1f(%%rip), %%rax\n\t"
                     "jmp clf_switch\n"
                     "1:"
                     : "+D"(message.coro), "+S"(message.value), "+d"(message.detour),
                       "+r"(save_register), "+r"(load_register)
                     :
                     : CLF__CLOBBERS);
    return message;
}

/* MXCSR in the low half, and the x87 control word above it. */
static inline uint64_t clf__fp_control_get(void)
{
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(x87));
    return sse | (uint64_t)x87 << 32;
}

static inline void clf__fp_control_set(uint64_t control)
{
    uint32_t sse = (uint32_t)control;
    uint16_t x87 = (uint16_t)(control >> 32);
    __asm__ volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(sse), "m"(x87));
}

#endif
