/* What the search for roots needs to know of one machine instruction. */
#ifndef CLF_UNWIND_INSTRUCTION_H
#define CLF_UNWIND_INSTRUCTION_H

#include "symbols/machine.h"

enum clf_flow {
    CLF_FLOW_NEXT,
    CLF_FLOW_CALL,   /* of a function, or of the kernel */
    CLF_FLOW_BRANCH, /* conditional */
    CLF_FLOW_JUMP,   /* from here on, the next instruction does not run */
    CLF_FLOW_RETURN,
    CLF_FLOW_TRAP,
};

enum clf_effect {
    CLF_IS_PADDING = 1 << 0,
    CLF_CHANGES_FP = 1 << 1, /* or may do so */
    CLF_ZEROES_FP = 1 << 2,
    CLF_LINKS_FP = 1 << 3, /* points it into the stack, as a prologue does */
    CLF_SAVES_FP = 1 << 4, /* or the link register */
    CLF_CHANGES_LINK = 1 << 5,
    CLF_MOVES_SP = 1 << 6, /* within its stack; rounding it down does not count */
    CLF_LOADS_SP = 1 << 7, /* from memory or another register, so perhaps with another stack */
};

struct clf_instruction {
    size_t size; /* 0 if the bytes are no instruction that we know */
    enum clf_flow flow;
    uint64_t target; /* of a direct call, jump or branch; else 0 */
    unsigned effects;

    /* Sets of callee-saved registers, with a bit for each. */
    uint32_t changes; /* may be written */
    uint32_t copies;  /* moved into another register */
    uint32_t uses;    /* called, loaded through, or passed as the first argument */
};

/* `at` is an index into `code`, and may lie outside it. */
struct clf_instruction clf_decode_x86_64(struct clf_code code, size_t at);
struct clf_instruction clf_decode_aarch64(struct clf_code code, size_t at);

/* Whether any of the code may be a direct call or a far conditional branch to an address from
 * `low` to `high`. Branches that start in that range are left out. */
bool clf_enters_x86_64(struct clf_code code, uint64_t low, uint64_t high);
bool clf_enters_aarch64(struct clf_code code, uint64_t low, uint64_t high);

#endif
