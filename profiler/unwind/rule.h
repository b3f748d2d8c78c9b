/* How to get from one frame's registers to its caller's: a row of CFI, compiled. The CFA is the
 * stack pointer as it was before the call. Registers go by their DWARF numbers. */
#ifndef CLF_UNWIND_RULE_H
#define CLF_UNWIND_RULE_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#define CLF_REGISTERS 33

enum clf_source {
    CLF_SAVED_AT_CFA,  /* in memory, at the CFA plus `offset` */
    CLF_FROM_CFA,      /* the CFA plus `offset` */
    CLF_FROM_REGISTER, /* `base` plus `offset` */
    CLF_SAVED_AT_OPS,  /* in memory, where the expression says */
    CLF_FROM_OPS,      /* the expression's value */
    CLF_SOURCE_UNKNOWN,
};

/* How to recover one of the caller's registers. It has no padding, so that equal rules have equal
 * bytes and can be interned. */
struct clf_recipe {
    uint8_t target;
    uint8_t source; /* an enum clf_source */
    uint8_t base;
    uint8_t op_count;
    int32_t offset;
    const Dwarf_Op *ops; /* libdw's, which last as long as the object */
};

/* A register without a recipe keeps its value, but the stack pointer becomes the CFA. */
struct clf_rule {
    struct clf_recipe cfa, pc;
    uint32_t count;
    uint32_t only_pops; /* whether every recipe in `saved` is CLF_SAVED_AT_CFA */
    struct clf_recipe saved[CLF_REGISTERS]; /* a stored rule has just `count` of them */
};

struct clf_abi;

bool clf_rule_compile(const struct clf_abi *abi, Dwarf_Frame *frame, struct clf_rule *rule);

/* The rule of a function's first instruction, once `pushed` more bytes are on the stack. */
void clf_rule_at_entry(const struct clf_abi *abi, int32_t pushed, struct clf_rule *rule);

void clf_rule_add_saved(struct clf_rule *rule, unsigned target, int32_t offset);

#endif
