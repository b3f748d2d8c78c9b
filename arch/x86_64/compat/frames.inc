/* x86_64: a frame with exact CFI. */

.macro open_frame
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
.endm

.macro close_frame
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
.endm
