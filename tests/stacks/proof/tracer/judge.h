/* Holds one thread to the stack promise, an instruction at a time. */
#ifndef CLF_PROOF_JUDGE_H
#define CLF_PROOF_JUDGE_H

#include "request.h"
#include "shadow.h"
#include "walk.h"

struct judge {
    struct shadow *stack;
    /* Within a switch: the stack that it began on, and the frame-pointer walks so
     * far, which wait until both stacks are known. */
    const struct shadow *origin;
    struct walk *waiting;
    size_t waiting_count;
    /* Within a compiler's epilogue: where the frame pointer was popped from. */
    uint64_t popped_slot;
};

/* Checks both walks, before the instruction at the pc runs. */
void judge_walks(struct judge *judge, const machine_registers *registers);

/* Takes note of an instruction that ran. */
void judge_advance(struct judge *judge, const machine_registers *before, struct instruction ran,
                   const machine_registers *after);

/* Checks what the handler of a signal that arrived at `pc` saw. */
void judge_backtrace(const struct judge *judge, uint64_t pc, const struct proof_backtrace *seen);

void judge_checkpoint(const struct judge *judge, uint64_t pc, const char *chain);

#endif
