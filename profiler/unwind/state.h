/* A thread as a sample shows it: registers, and a copy of the top of its stack. */
#ifndef CLF_UNWIND_STATE_H
#define CLF_UNWIND_STATE_H

#include "base/cursor.h"
#include "unwind/rule.h"

/* aarch64's VG: the size of an SVE vector in 64-bit words, by which CFI measures a frame that holds
 * vectors. perf and DWARF give it the same number. */
#define CLF_VECTOR_GRANULE 46

struct clf_state {
    uint64_t registers[CLF_REGISTERS];
    uint64_t known;          /* a bit for each register */
    uint64_t vector_granule; /* the same in every frame; 0 if unknown */
    struct clf_cursor copy;
    uint64_t copy_address;
    uint64_t missed; /* the address of the latest read outside the copy, or 0 */
};

static inline bool clf_state_get(const struct clf_state *state, uint64_t number, uint64_t *value)
{
    if (number >= CLF_REGISTERS || !(state->known >> number & 1))
        return false;
    *value = state->registers[number];
    return true;
}

static inline void clf_state_set(struct clf_state *state, unsigned number, uint64_t value)
{
    state->registers[number] = value;
    state->known |= UINT64_C(1) << number;
}

static inline void clf_state_forget(struct clf_state *state, unsigned number)
{
    state->known &= ~(UINT64_C(1) << number);
}

static inline bool clf_state_read(struct clf_state *state, uint64_t address, uint64_t *value)
{
    struct clf_cursor cursor = state->copy;
    clf_cursor_bytes(&cursor, address - state->copy_address);
    *value = clf_cursor_u64(&cursor);
    if (cursor.failed)
        state->missed = address;
    return !cursor.failed;
}

/* Evaluates a DWARF expression. `cfa` is NULL if that is what it computes. */
bool clf_state_evaluate(struct clf_state *state, const Dwarf_Op *ops, size_t count,
                        const uint64_t *cfa, uint64_t *value);

#endif
