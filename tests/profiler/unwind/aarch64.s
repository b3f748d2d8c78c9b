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

// As gcc describes a frame that holds one SVE vector: CFA = sp + 16 + 8 * VG.
scalable:
    .cfi_startproc
    .cfi_escape 0x0f, 0x0a, 0x8f, 0x00, 0x92, 0x2e, 0x00, 0x38, 0x1e, 0x23, 0x10, 0x22
    .cfi_offset x30, -8
    bl leaf
in_scalable:
    ret
    .cfi_endproc

// Entry stubs that leave the frame pointer as they were given it.
    .type entry_stub, %function
entry_stub:
    blr x19
in_entry_stub:
    brk #0

    .type fiber_exit, %function
fiber_exit:
    brk #0

    .type without_cfi, %function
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
