// Never run. stubs_x86_64.s explains the labels.
    .text

.macro function name
    .type \name, %function
\name:
.endm
.macro fence
    .cfi_startproc
    ret
    .cfi_endproc
.endm

    .globl _start
function _start
    .cfi_startproc
    bl noreturn_in_mid_stack
    bl switches_and_zeroes
    ret
    .cfi_endproc

function die
    .cfi_startproc
    brk #0
    .cfi_endproc

function switch
    ldp x29, x30, [x1]
    mov sp, x0
    br x30
function copies_then_zeroes
    mov x19, x29
    mov x29, xzr
    ldp x0, x1, [x19, #64]
    str xzr, [x19, #64]
    blr x1
root_photon:
    str x0, [x19, #72]
    mov x0, x19
    b die
    fence

function keeps_its_record
    ldp x0, x1, [x29, #64]
    blr x1
stub_photon:
    mov x0, x29
    b die
    fence

function moves_zero
    hint #34
    mov x29, #0
    mov x30, #0
    bl die
root_by_mov:
    brk #0
    fence

function calls_and_traps
    mov x0, x19
    blr x20
stub_trap:
    brk #0
    fence

function switches_and_zeroes
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    mov sp, x0
    eor x29, x29, x29
    blr x1
root_inline_assembly:
    brk #0
    .cfi_endproc

function saves_and_returns
    stp x29, x30, [sp, #-16]!
    mov x29, #0
    blr x0
none_returns:
    ldp x29, x30, [sp], #16
    ret
    fence

function saves_in_registers
    mov x19, x29
    mov x20, x30
    mov x29, #0
    blr x0
none_restores_and_jumps:
    mov x29, x19
    mov x30, x20
    b die
    fence

function clobbers_and_returns
    mov x29, #0
    blr x0
none_returns_on_one_path:
    cbz x0, 1f
    brk #0
1:  ret x19
    fence

function noreturn_in_mid_stack
    mov x29, #0
    blr x0
none_is_called:
    brk #0
    fence

function counts_for_ever
    stp x29, x30, [sp, #-16]!
    mov x29, #0
1:  blr x0
none_counter:
    add x29, x29, #1
    b 1b
    fence

function serves_for_ever
    str x30, [sp, #-16]!
    mov x19, x0
1:  blr x19
none_endless:
    b 1b
    fence

function zeroes_on_one_path
    sub sp, sp, #16
    tbz w0, #3, 1f
    mov x29, #0
1:  bl die
none_bypassed:
    brk #0
    fence

function loads_a_constant
    sub sp, sp, #16
    mov x29, #1
    bl die
none_not_zero:
    brk #0
    fence
