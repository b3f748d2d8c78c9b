/* aarch64: makecontext, swapcontext and setcontext, on glibc's ucontext_t.
 *
 * Once the stack pointer has moved, the CFI has the return address in x16. So `perf record -g` does
 * not join x30 to the chain from x29 while those two belong to different stacks. */
#include "frames.inc"
#include "layout.h"
#include "symbols.inc"

#include <sys/syscall.h>

#define SIG_SETMASK 2
#define REGISTER(number) CLF_UC_X0 + 8 * number

.macro unless_served call
    CALL_PAD
    mov w9, #\call
    adrp x16, clf__serves_ucontext
    ldrb w16, [x16, :lo12:clf__serves_ucontext]
    cbz w16, clf_ucontext_detour
.endm

/* Entry: x1 = the new mask, x2 = where to store the old one. Either may be 0. */
.macro set_signal_mask
    mov x0, #SIG_SETMASK
    mov x3, #CLF_KERNEL_MASK_SIZE
    mov x8, #SYS_rt_sigprocmask
    svc #0
.endm

.macro load_magic register
    mov \register, #CLF_FPSIMD_MAGIC & 0xffff
    movk \register, #CLF_FPSIMD_MAGIC >> 16, lsl #16
.endm

/* Runs \action on each pair of x18 to x29, by number, and on the scratch pair that stands in. */
.macro for_each_pair action
    \action 18, 19, x0, x1
    \action 20, 21, x2, x3
    \action 22, 23, x4, x5
    \action 24, 25, x6, x7
    \action 26, 27, x8, x9
    \action 28, 29, x10, x11
.endm

.macro store first, second, for_first, for_second
    stp x\first, x\second, [x0, #REGISTER(\first)]
.endm

.macro fetch first, second, for_first, for_second
    ldp \for_first, \for_second, [x17, #REGISTER(\first)]
.endm

.macro describe first, second, for_first, for_second
    .cfi_register x\first, \for_first
    .cfi_register x\second, \for_second
.endm

.macro settle first, second, for_first, for_second
    mov x\first, \for_first
    .cfi_same_value x\first
    mov x\second, \for_second
    .cfi_same_value x\second
.endm

/* \instruction is stp or ldp, and \state has the address of a struct fpsimd_context. */
.macro move_vectors instruction, state
    \instruction q8, q9, [\state, #CLF_FPSIMD_Q8]
    \instruction q10, q11, [\state, #CLF_FPSIMD_Q8 + 32]
    \instruction q12, q13, [\state, #CLF_FPSIMD_Q8 + 64]
    \instruction q14, q15, [\state, #CLF_FPSIMD_Q8 + 96]
.endm

    .text
    .p2align 2
/* Entry: w9 = which call this is. */
function clf_ucontext_detour, local
    open_frame
    stp x0, x1, [sp, #-64]!
    stp x2, x3, [sp, #16]
    stp x4, x5, [sp, #32]
    stp x6, x7, [sp, #48]
    mov w0, w9
    bl clf__ucontext_target
    mov x16, x0
    ldp x0, x1, [sp]
    ldp x2, x3, [sp, #16]
    ldp x4, x5, [sp, #32]
    ldp x6, x7, [sp, #48]
    close_frame
    br x16
end_function clf_ucontext_detour

function makecontext, default
    unless_served CLF_MAKECONTEXT
    b clf__makecontext
end_function makecontext

function setcontext, default
    unless_served CLF_SETCONTEXT
    mov x17, x0
    add x1, x0, #CLF_UC_MASK
    mov x2, #0
    set_signal_mask
    cbz x0, .Lenter
    b clf__ucontext_failed
end_function setcontext

    .p2align 6
function swapcontext, default
    unless_served CLF_SWAPCONTEXT
    for_each_pair store
    mov x9, sp
    stp x30, x9, [x0, #REGISTER(30)] /* the stack pointer follows it */
    str x30, [x0, #CLF_UC_PC]
    str xzr, [x0, #REGISTER(0)] /* the result, when this context is resumed */

    add x9, x0, #CLF_UC_FP_STATE
    load_magic w10
    mov w11, #CLF_FPSIMD_SIZE
    stp w10, w11, [x9]
    mrs x10, fpsr
    mrs x11, fpcr
    stp w10, w11, [x9, #CLF_FPSIMD_FPSR]
    move_vectors stp, x9
    str xzr, [x9, #CLF_FPSIMD_SIZE] /* ends the list of records */

    /* glibc stores the old mask before it reads the new, so a swap with oneself changes nothing. */
    mov x17, x1
    add x2, x0, #CLF_UC_MASK
    add x1, x1, #CLF_UC_MASK
    cmp x1, x2
    csel x1, x1, xzr, ne
    set_signal_mask
    cbz x0, .Lenter
    b clf__ucontext_failed

/* Entry: x17 = the target. */
.Lenter:
    for_each_pair fetch
    ldp x12, x16, [x17, #CLF_UC_SP] /* the pc follows it */
    mov sp, x12
    .cfi_register x30, x16
    for_each_pair describe
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    .cfi_undefined d\number
    .endr
    for_each_pair settle
    ldr x30, [x17, #REGISTER(30)]

    add x9, x17, #CLF_UC_FP_STATE
    ldr w10, [x9]
    load_magic w11
    cmp w10, w11
    b.ne 1f
    move_vectors ldp, x9
    ldp w10, w11, [x9, #CLF_FPSIMD_FPSR]
    msr fpsr, x10
    msr fpcr, x11
1:
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    .cfi_same_value d\number
    .endr
    ldp x0, x1, [x17, #REGISTER(0)] /* getcontext too saves a result of 0 there */
    ldp x2, x3, [x17, #REGISTER(2)]
    ldp x4, x5, [x17, #REGISTER(4)]
    ldp x6, x7, [x17, #REGISTER(6)]
    ret x16
end_function swapcontext

#include "notes.inc"
