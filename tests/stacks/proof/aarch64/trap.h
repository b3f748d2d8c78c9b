/* aarch64: how a subject hands a request to the tracer. machine.h has the other half. */
#ifndef CLF_PROOF_TRAP_H
#define CLF_PROOF_TRAP_H

#define PROOF_TRAP(request, argument)                                         \
    __extension__({                                                           \
        register long trap_x0 __asm__("x0") = (request);                      \
        register __typeof__(argument) trap_x1 __asm__("x1") = (argument);     \
        __asm__ volatile("brk #0" : : "r"(trap_x0), "r"(trap_x1) : "memory"); \
    })

#endif
