/* The frames that each stack really has. They come from watching every call and
 * return since the stack began, so they owe nothing to CFI or frame pointers. */
#ifndef CLF_PROOF_SHADOW_H
#define CLF_PROOF_SHADOW_H

#include "image.h"
#include "machine.h"

struct shadow_frame {
    /* A new stack's frames were never called, so only their functions are known. */
    const struct symbol *planted;
    /* Otherwise, the caller's state at the call. */
    uint64_t return_address, sp, kept[MACHINE_KEPT];
};

struct shadow {
    struct shadow_frame frames[FRAMES_MAX]; /* outermost first; the leaf has none */
    size_t depth;
    uint64_t first_sp, parked_sp; /* parked_sp is 0 while it runs, and once it is dead */
    bool is_saved;                /* a copy made by shadow_save, which never runs itself */
    struct shadow *older;
};

/* The shadow of a thread that is at its first instruction. */
struct shadow *shadow_create(void);
void shadow_destroy_all(void);

/* Remembers a stack that has just called the saver. */
void shadow_save(const struct shadow *shadow);

/* Parks `from` at `old_sp`, and gives the shadow of the stack at `new_sp`. */
struct shadow *shadow_switch(struct shadow *from, uint64_t old_sp, uint64_t new_sp);

void shadow_call(struct shadow *shadow, const machine_registers *before, uint64_t return_address);
void shadow_return(struct shadow *shadow, uint64_t to);

/* Level 0 is the leaf's caller. */
static inline const struct shadow_frame *shadow_caller(const struct shadow *shadow, size_t level)
{
    return &shadow->frames[shadow->depth - 1 - level];
}

bool shadow_frame_is(const struct shadow_frame *frame, uint64_t return_address);

/* Whether the functions at `pc` and above are those of proof_expect's chain. */
bool shadow_matches(const struct shadow *shadow, uint64_t pc, const char *chain);

void shadow_print(const struct shadow *shadow);

#endif
