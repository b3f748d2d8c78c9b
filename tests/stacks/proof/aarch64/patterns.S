/* aarch64: the two functions of hold.h that name registers. */

#define SAVED_INTEGERS x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29
#define SAVED_FLOATS d8, d9, d10, d11, d12, d13, d14, d15
#define FRAME_SIZE 176
#define SEED 168

/* Counts in w0 if the register lacks the next pattern from x2. */
.macro count_change register
    ror x2, x2, #7
    cmp x2, \register
    cinc w0, w0, ne
.endm

    .text
    .p2align 2
    .globl call_with_patterns
    .type call_with_patterns, %function
call_with_patterns:
    .cfi_startproc
    sub sp, sp, #FRAME_SIZE
    .cfi_adjust_cfa_offset FRAME_SIZE
    .set .Lslot, 0
    .irp register, SAVED_INTEGERS, x30, SAVED_FLOATS
    str \register, [sp, #.Lslot]
    .cfi_rel_offset \register, .Lslot
    .set .Lslot, .Lslot + 8
    .endr
    str x2, [sp, #SEED]
    mov x4, x2
    .irp register, SAVED_INTEGERS
    ror x4, x4, #7
    mov \register, x4
    .endr
    .irp register, SAVED_FLOATS
    ror x4, x4, #7
    fmov \register, x4
    .endr

    blr x3

    ldr x2, [sp, #SEED]
    .irp register, SAVED_INTEGERS
    count_change \register
    .endr
    .irp register, SAVED_FLOATS
    fmov x4, \register
    count_change x4
    .endr
    .set .Lslot, 0
    .irp register, SAVED_INTEGERS, x30, SAVED_FLOATS
    ldr \register, [sp, #.Lslot]
    .cfi_restore \register
    .set .Lslot, .Lslot + 8
    .endr
    add sp, sp, #FRAME_SIZE
    .cfi_adjust_cfa_offset -FRAME_SIZE
    ret
    .cfi_endproc
    .size call_with_patterns, . - call_with_patterns

    .globl overwrite_scratch_registers
    .type overwrite_scratch_registers, %function
overwrite_scratch_registers:
    .cfi_startproc
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
    mov x\number, #-1
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    movi v\number\().16b, #0xff
    .endr
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15 /* a call keeps only their lower halves */
    mov v\number\().d[1], x0
    .endr
    ret
    .cfi_endproc
    .size overwrite_scratch_registers, . - overwrite_scratch_registers

    .section .note.GNU-stack, "", %progbits
