// Never run: synthetic_test.c makes up samples at these labels. It signs return addresses.
    .arch armv8.3-a
    .text
    .globl _start
_start:
    .cfi_startproc
    .cfi_undefined x30
    bl outer
in_start:
    brk #0
    .cfi_endproc

outer:
    .cfi_startproc
    paciasp
    .cfi_negate_ra_state
    stp x29, x30, [sp, #-48]!
    .cfi_def_cfa_offset 48
    .cfi_offset x29, -48
    .cfi_offset x30, -40
    mov x29, sp
    bl inner
in_outer:
    brk #0
    .cfi_endproc

// As clang 14 writes it, with no CFI for the epilogue.
inner:
    .cfi_startproc
    paciasp
    .cfi_negate_ra_state
signed:
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
saved:
    mov x29, sp
    .cfi_def_cfa x29, 32
    bl leaf
in_inner:
    ldp x29, x30, [sp]
restored:
    add sp, sp, #32
    autiasp
    ret
    .cfi_endproc

leaf:
    .cfi_startproc
    nop
    ret
    .cfi_endproc

without_cfi:
    nop
    b without_cfi

    nop
sigreturn:
    mov x8, #139
    svc #0

    .section .plt, "ax"
stub:
    adrp x16, stub
    ldr x17, [x16]
    add x16, x16, #0
    br x17
