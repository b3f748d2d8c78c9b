/* aarch64: landing pads, and frames with exact CFI. */

#define CALL_PAD hint #34 /* bti c, and a nop on older CPUs */
#define JUMP_PAD hint #36 /* bti j */

.macro open_frame
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
.endm

.macro close_frame
    mov sp, x29
    .cfi_def_cfa_register sp
    ldp x29, x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
.endm
