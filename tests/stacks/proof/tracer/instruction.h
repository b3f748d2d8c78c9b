/* The kinds of instruction that matter to the tracer, on any architecture. */
#ifndef CLF_PROOF_INSTRUCTION_H
#define CLF_PROOF_INSTRUCTION_H

#define INSTRUCTION_BYTES 16

struct instruction {
    enum {
        INSTRUCTION_OTHER,
        INSTRUCTION_CALL,
        INSTRUCTION_JUMP, /* unconditional */
        INSTRUCTION_RETURN,
        INSTRUCTION_POP_FP,
        INSTRUCTION_TRAP,
    } kind;
    unsigned size; /* not known for INSTRUCTION_OTHER */
};

#endif
