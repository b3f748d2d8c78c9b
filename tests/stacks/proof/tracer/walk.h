/* The two walks under test, each with no more than perf gives it. */
#ifndef CLF_PROOF_WALK_H
#define CLF_PROOF_WALK_H

#include "image.h"
#include "machine.h"

#define PERF_STACK_COPY 8192

struct sample {
    machine_registers registers;
    size_t size;
    unsigned char stack[PERF_STACK_COPY]; /* from the stack pointer upward */
};

struct walk {
    uint64_t pc;
    struct {
        uint64_t return_address;
        uint64_t sp; /* by CFI only */
        uint64_t fp; /* by frame pointers only */
    } callers[FRAMES_MAX];
    size_t count;
    /* By CFI only: the direct caller's registers, and why the walk failed. */
    uint64_t kept[MACHINE_KEPT];
    enum fault fault;
};

void sample_take(const machine_registers *registers, struct sample *sample);

/* Follows frame records through any readable memory, as the kernel does. */
void walk_by_frame_pointers(const struct sample *sample, struct walk *walk);

/* Sees the sample and the objects' files. If `popped_slot` is not 0, that word
 * below the stack pointer reads as the frame pointer: the epilogue exemption. */
void walk_by_cfi(const struct sample *sample, uint64_t popped_slot, struct walk *walk);

void walk_print(const struct walk *walk);

#endif
