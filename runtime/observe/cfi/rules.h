/* How to get from a frame to its caller's, according to the call frame information (CFI) of a
 * loaded object. Only the registers that a switch saves are followed.
 *
 * All of this is signal-safe, and takes any address: it allocates nothing, and reads an object only
 * through the kernel, since it may be unloaded meanwhile. */
#ifndef CLF_OBSERVE_CFI_RULES_H
#define CLF_OBSERVE_CFI_RULES_H

#include <clearfiber/base.h>

enum clf_cfi_register {
    CLF_CFI_FP,
    CLF_CFI_BASE,
    CLF_CFI_PC,
    CLF_CFI_CFA, /* the canonical frame address, which is the caller's stack pointer */
    CLF_CFI_RULE_COUNT,
    CLF_CFI_SP = CLF_CFI_RULE_COUNT,
    CLF_CFI_OTHER,
};

enum clf_cfi_kind {
    CLF_CFI_UNKNOWN,   /* there is no CFI, or it says something that these rules cannot */
    CLF_CFI_UNDEFINED, /* of the pc: this is the outermost frame */
    CLF_CFI_SUM,       /* the value is `from` + `offset` */
    CLF_CFI_SAVED,     /* the value is in memory there */
};

struct clf_cfi_rule {
    int32_t offset;
    uint16_t kind, from;
};

struct clf_cfi_rules {
    struct clf_cfi_rule of[CLF_CFI_RULE_COUNT];
};

/* The objects that one walk has met. Start it zeroed. */
struct clf_cfi_objects {
    unsigned count;
    struct clf_cfi_object {
        uintptr_t start, end, eh_frame_hdr;
        uint64_t fingerprint;
    } recent[6];
};

/* Gives the rules at the instruction that holds `pc`. Returns false if no object holds it. */
bool clf__cfi_rules_at(struct clf_cfi_objects *objects, uintptr_t pc, struct clf_cfi_rules *rules);

#endif
