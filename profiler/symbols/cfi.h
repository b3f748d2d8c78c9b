/* What an object's call frame information (CFI) says about its code. The CFA is the stack
 * pointer as it was before the call; every saved register is found from it. */
#ifndef CLF_SYMBOLS_CFI_H
#define CLF_SYMBOLS_CFI_H

#include "symbols/object.h"

/* What the frame pointer register holds at one address. */
enum clf_fp_use {
    CLF_FP_UNKNOWN,   /* there is no CFI to tell */
    CLF_FP_FRAME,     /* the address of this function's frame record */
    CLF_FP_INHERITED, /* whatever the caller left in it */
    CLF_FP_SCRATCH,   /* anything: it was saved, and no frame record was made */
};

struct clf_cfi_row {
    bool present;
    bool ends_stack;   /* the return address is undefined */
    bool signal_frame; /* the kernel's signal trampoline */
    bool frameless;    /* the stack is as it was on the function's first instruction */
    bool fp_below_sp;  /* the saved frame pointer is said to lie below the stack pointer */
    bool pc_above_cfa; /* the return address is said to lie in the caller's frame */
    bool jumped_to;    /* the return address is in a register that no call puts it in */
    enum clf_fp_use fp_use;
    uint64_t end; /* the first address that the row does not cover */
};

struct clf_cfi_row clf_cfi_row(const struct clf_object *object, uint64_t address);

/* Fills a zeroed row from one that libdw has found, in .eh_frame or .debug_frame. */
void clf_cfi_describe(const struct clf_machine *machine, Dwarf_Frame *frame,
                      struct clf_cfi_row *row);

/* Finds the function around `address` by its CFI, so that stripped objects will do. */
bool clf_cfi_function(struct clf_object *object, uint64_t address, struct clf_range *function);

/* For an address without CFI: from the end of the function before it to the start of the next. */
struct clf_range clf_cfi_gap(struct clf_object *object, uint64_t address);

/* Whether most of the object's functions that use the stack make no frame record. */
bool clf_cfi_omits_frame_pointers(struct clf_object *object);

#endif
