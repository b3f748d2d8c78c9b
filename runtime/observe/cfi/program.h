/* Runs a function's call frame instructions (DWARF 5, section 6.4.2) as far as an address. */
#ifndef CLF_OBSERVE_CFI_PROGRAM_H
#define CLF_OBSERVE_CFI_PROGRAM_H

#include "observe/cfi/cursor.h"
#include "observe/cfi/rules.h"

struct clf_cfi_program {
    struct clf_cfi_instructions {
        uintptr_t start, end;
    } common, own;
    uintptr_t first_pc;
    uint64_t code_unit, pc_column;
    int64_t data_unit;
};

/* Returns false if they cannot be read, or one is unknown. */
bool clf__cfi_run(struct clf_cfi_cursor *cursor, const struct clf_cfi_program *program,
                  uintptr_t pc, struct clf_cfi_rules *rules);

#endif
