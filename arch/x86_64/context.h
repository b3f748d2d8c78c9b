/* x86_64: the switch and the FP control state, as the library's C code uses them. */
#ifndef CLF_ARCH_CONTEXT_H
#define CLF_ARCH_CONTEXT_H

#include "root.h"

/* Jumps to a forced route, and returns the message of the switch that comes back.
 * `third` is the detour to pass on, or a transfer's target. */
static inline __attribute__((always_inline)) struct clf_message
clf__jump(const void *route, clf_coro *coro, void *value, uintptr_t third)
{
    register const void *route_register __asm__("r8") = route;
    __asm__ volatile("leaq 1f(%%rip), %%rax\n\t"
                     "jmpq *%%r8\n"
                     "1:"
                     : "+D"(coro), "+S"(value), "+d"(third), "+r"(route_register)
                     :
                     : "r9", CLF__CLOBBERS);
    return (struct clf_message){coro, value, (clf_coro_fn *)third};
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
