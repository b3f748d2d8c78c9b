/* x86_64: how a subject hands a request to the tracer. machine.h has the other half. */
#ifndef CLF_PROOF_TRAP_H
#define CLF_PROOF_TRAP_H

#define PROOF_TRAP(request, argument) \
    __asm__ volatile("int3" : : "D"((long)(request)), "S"(argument) : "memory")

#endif
