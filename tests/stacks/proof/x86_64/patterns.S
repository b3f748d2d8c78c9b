/* x86_64: the two functions of hold.h that name registers. */

    .text
    .globl call_with_patterns
    .type call_with_patterns, @function
call_with_patterns:
    .cfi_startproc
    .irp register, rbp, rbx, r12, r13, r14, r15
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
    .endr
    pushq %rdx /* the seed */
    .cfi_adjust_cfa_offset 8
    movq %rdx, %rax
    .irp register, rbp, rbx, r12, r13, r14, r15
    rolq $7, %rax
    movq %rax, %\register
    .endr

    callq *%rcx

    popq %rdx
    .cfi_adjust_cfa_offset -8
    .irp register, rbp, rbx, r12, r13, r14, r15
    rolq $7, %rdx
    xorq %rdx, %\register
    negq %\register /* carries unless it is zero */
    adcl $0, %eax
    .endr
    .irp register, r15, r14, r13, r12, rbx, rbp
    popq %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
    .endr
    ret
    .cfi_endproc
    .size call_with_patterns, . - call_with_patterns

    .globl overwrite_scratch_registers
    .type overwrite_scratch_registers, @function
overwrite_scratch_registers:
    .cfi_startproc
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    movq $-1, %\register
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    pcmpeqd %xmm\number, %xmm\number
    .endr
    .rept 8 /* overflows into any value left on the x87 stack */
    fldpi
    .endr
    .rept 8
    fstp %st(0)
    .endr
    ret
    .cfi_endproc
    .size overwrite_scratch_registers, . - overwrite_scratch_registers

    .section .note.GNU-stack, "", @progbits
