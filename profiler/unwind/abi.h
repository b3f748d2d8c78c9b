/* What unwinding knows of a processor: its registers, and the code that CFI describes badly. */
#ifndef CLF_UNWIND_ABI_H
#define CLF_UNWIND_ABI_H

#include "unwind/instruction.h"
#include "unwind/rule.h"

#include <elf.h>

#define CLF_NO_REGISTER 0xff

struct clf_abi {
    unsigned sp, fp;
    unsigned link;         /* the link register; 0 if calls push the return address */
    unsigned pc;           /* the highest register */
    uint64_t address_mask; /* clears a return address's signature */
    /* For perf's number of a register, its DWARF number or CLF_NO_REGISTER. */
    unsigned (*register_of)(unsigned perf_number);

    /* Each looks at the instruction at `at`, and fills the rule if it returns true. */

    /* In the trampoline to which a signal handler returns. */
    bool (*sigreturn_rule)(struct clf_code code, size_t at, struct clf_rule *rule);
    /* About to return, with the return address and the frame pointer already restored. */
    bool (*return_rule)(struct clf_code code, size_t at, struct clf_rule *rule);
    /* In a PLT entry. */
    bool (*stub_rule)(struct clf_code code, size_t at, struct clf_rule *rule);

    /* Whether this is a prologue that has saved the frame record, as the CFI declares, but has not
     * yet pointed the frame pointer at it. */
    bool (*awaits_frame_pointer)(struct clf_code code, size_t at);

    /* See instruction.h. */
    struct clf_instruction (*decode)(struct clf_code code, size_t at);
    bool (*enters)(struct clf_code code, uint64_t low, uint64_t high);
};

extern const struct clf_abi clf_abi_x86_64, clf_abi_aarch64;

static inline const struct clf_abi *clf_abi_of(const struct clf_machine *machine)
{
    return machine->elf_machine == EM_AARCH64 ? &clf_abi_aarch64 : &clf_abi_x86_64;
}

#endif
