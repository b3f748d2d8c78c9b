/* See shapes.h. Each loads next->fn, and calls it with next + 1. */
    .text
    .globl without_cfi, without_anything
    .type without_cfi, %function
    .type without_anything, %function
#ifdef __x86_64__
without_cfi:
    pushq %rbp
    movq %rsp, %rbp
    jmp 1f
without_anything:
    pushq %rbp
    movq %rdi, %rbp
1:  addq $8, %rdi
    call *-8(%rdi)
    popq %rbp
    ret
#else
without_cfi:
    hint #34 /* bti c */
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    b 1f
without_anything:
    hint #34
    stp x29, x30, [sp, #-16]!
    mov x29, x0
1:  ldr x1, [x0], #8
    blr x1
    ldp x29, x30, [sp], #16
    ret
#endif
    .section .note.GNU-stack, "", %progbits
