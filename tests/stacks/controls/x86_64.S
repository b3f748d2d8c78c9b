/* A conventional switch, sound unless a CONTROL_ macro plants a fault. A new stack:
 *
 *     top - 16   the context, twice     what an unwinder finds if it passes the root
 *     top - 24   return: control_root   control_start's frame record
 *     top - 32   frame pointer: 0
 *     top - 40   return: control_start  as control_switch leaves a stack
 *     top - 88   six saved registers */

.macro function name
    .p2align 4
    .globl \name
    .type \name, @function
\name:
.endm

.macro switch_cfi directive:vararg
#ifndef CONTROL_NO_CFI
    \directive
#endif
.endm

    .text
function control_switch
    switch_cfi .cfi_startproc
    .irp register, rbp, rbx, r12, r13, r14, r15
    pushq %\register
    switch_cfi .cfi_adjust_cfa_offset 8
    switch_cfi .cfi_rel_offset %\register, 0
    .endr
    movq (%rdi), %rax
    movq %rsp, (%rdi)
    movq %rax, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    popq %\register
    switch_cfi .cfi_adjust_cfa_offset -8
#ifndef CONTROL_NO_RESTORE
    switch_cfi .cfi_restore %\register
#endif
    .endr
    ret
    switch_cfi .cfi_endproc
    .size control_switch, . - control_switch

/* %rdi = top, %rsi = fn, %rdx = the context, %rcx = arg, %r8 = where its sp is kept. */
function control_prepare
    .cfi_startproc
    movq %rdx, -8(%rdi)
#ifdef CONTROL_ZERO_RETURN
    movq $0, -16(%rdi)
#else
    movq %rdx, -16(%rdi)
#endif
    leaq .Lroot(%rip), %rax
    movq %rax, -24(%rdi)
#if defined(CONTROL_DATA_IN_FP)
    movq %rdx, -32(%rdi)
#elif defined(CONTROL_CODE_IN_FP)
    movq %rsi, -32(%rdi)
#else
    movq $0, -32(%rdi)
#endif
    leaq .Lstart(%rip), %rax
    movq %rax, -40(%rdi)
    leaq -32(%rdi), %rax
    movq %rax, -48(%rdi) /* %rbp */
    movq %r8, -56(%rdi)  /* %rbx */
    movq %rsi, -64(%rdi) /* %r12 */
    movq %rdx, -72(%rdi) /* %r13 */
    movq %rcx, -80(%rdi) /* %r14 */
    leaq -88(%rdi), %rax
    ret
    .cfi_endproc
    .size control_prepare, . - control_prepare

function control_start
    .cfi_startproc
    .cfi_def_cfa %rbp, 16
    .cfi_offset %rbp, -16
    nop
.Lstart:
    movq %r13, %rdi
    movq %r14, %rsi
    callq *%r12
    movq %rbx, %rdi
    callq control_switch
    ud2
    .cfi_endproc
    .size control_start, . - control_start

function control_root
    .cfi_startproc
#if !defined(CONTROL_NO_UNDEFINED) && !defined(CONTROL_ZERO_RETURN)
    .cfi_undefined %rip
#endif
    nop
.Lroot:
    nop
    .cfi_endproc
    .size control_root, . - control_root

    .section .note.GNU-stack, "", @progbits
