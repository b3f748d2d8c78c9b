/* A conventional switch, sound unless a CONTROL_ macro plants a fault. A new stack:
 *
 *     top - 16    the context, twice     what an unwinder finds if it passes the root
 *     top - 24    return: control_root   control_start's frame record
 *     top - 32    frame pointer: 0
 *     top - 40    return: control_start  as control_switch leaves a stack
 *     top - 192   the other 19 saved registers */

.macro function name
    .p2align 4
    .globl \name
    .type \name, %function
\name:
.endm

.macro switch_cfi directive:vararg
#ifndef CONTROL_NO_CFI
    \directive
#endif
.endm

.macro push first, second
    stp \first, \second, [sp, #-16]!
    switch_cfi .cfi_adjust_cfa_offset 16
    switch_cfi .cfi_rel_offset \first, 0
    switch_cfi .cfi_rel_offset \second, 8
.endm

.macro pop first, second
    ldp \first, \second, [sp], #16
    switch_cfi .cfi_adjust_cfa_offset -16
#ifndef CONTROL_NO_RESTORE
    switch_cfi .cfi_restore \first
    switch_cfi .cfi_restore \second
#endif
.endm

    .text
function control_switch
    switch_cfi .cfi_startproc
    push x29, x30
    push x19, x20
    push x21, x22
    push x23, x24
    push x25, x26
    push x27, x28
    push d8, d9
    push d10, d11
    push d12, d13
    push d14, d15
    ldr x1, [x0]
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    pop d14, d15
    pop d12, d13
    pop d10, d11
    pop d8, d9
    pop x27, x28
    pop x25, x26
    pop x23, x24
    pop x21, x22
    pop x19, x20
    pop x29, x30
    ret
    switch_cfi .cfi_endproc
    .size control_switch, . - control_switch

/* x0 = top, x1 = fn, x2 = the context, x3 = arg, x4 = where its sp is kept. */
function control_prepare
    .cfi_startproc
#ifdef CONTROL_ZERO_RETURN
    stp xzr, x2, [x0, #-16]
#else
    stp x2, x2, [x0, #-16]
#endif
    adr x5, .Lroot
#if defined(CONTROL_DATA_IN_FP)
    stp x2, x5, [x0, #-32]
#elif defined(CONTROL_CODE_IN_FP)
    /* The kernel follows only an aligned pointer that leads upward, as one into libc does. */
    adrp x6, :got:abort
    ldr x6, [x6, #:got_lo12:abort]
    and x6, x6, #~15
    stp x6, x5, [x0, #-32]
#else
    stp xzr, x5, [x0, #-32]
#endif
    sub x5, x0, #32
    adr x6, .Lstart
    stp x5, x6, [x0, #-48] /* x29, x30 */
    stp x4, x1, [x0, #-64] /* x19, x20 */
    stp x2, x3, [x0, #-80] /* x21, x22 */
    sub x0, x0, #192
    ret
    .cfi_endproc
    .size control_prepare, . - control_prepare

function control_start
    .cfi_startproc
    .cfi_def_cfa x29, 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    nop
.Lstart:
    mov x0, x21
    mov x1, x22
    blr x20
    mov x0, x19
    bl control_switch
    udf #0
    .cfi_endproc
    .size control_start, . - control_start

/* A faulty root reads its return address from the stack, as x86_64's does by default. */
function control_root
    .cfi_startproc
#if defined(CONTROL_NO_UNDEFINED) || defined(CONTROL_ZERO_RETURN)
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
#else
    .cfi_undefined x30
#endif
    nop
.Lroot:
    nop
    .cfi_endproc
    .size control_root, . - control_root

    .section .note.GNU-stack, "", %progbits
