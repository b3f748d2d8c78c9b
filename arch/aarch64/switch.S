/* aarch64: every switch, and the two frames at the root of every stack.
 *
 * This mirrors x86_64/switch.S, which gives the reasons. Routes are jumped to,
 * with the registers that jump.h lists. They use no stack, and their CFI names
 * registers only.
 *
 * Whatever an indirect branch reaches starts with a BTI landing pad. No return
 * address is stored on a stack here, so there is nothing to sign; signed ones
 * stay on their own stack, with the stack pointer that they were signed with. */
#include "block.h"
#include "symbols.inc"

#define LANDING_PAD hint #36 /* bti j, and a nop on older CPUs */

/* The state of the CFI wherever a route starts: the caller's stack is untouched. */
.macro caller_is_in_x3
    .cfi_def_cfa sp, 0
    .cfi_register x30, x3
    .cfi_same_value x29
    .cfi_same_value x19
.endm

.macro route name
    .p2align 4
    caller_is_in_x3
\name:
    LANDING_PAD
.endm

/* Entry: x4 = the target's pc. A CFI walk changes stacks when sp does, and a
 * frame-pointer walk when x29 does: each all at once. `new_pc` is a register to
 * store as the block's pc once the stack has changed. */
.macro enter side, new_pc
    ldp x5, x6, [x0, #\side + CLF_SAVED_SP]
    ldr x7, [x0, #\side + CLF_SAVED_BASE]
    mov sp, x5
    .cfi_register x30, x4
    .cfi_register x29, x6
    .cfi_register x19, x7
    .ifnb \new_pc
    str \new_pc, [x0, #CLF_BLOCK_PC]
    .endif
    mov x19, x7
    .cfi_same_value x19
    mov x29, x6
    .cfi_same_value x29
    br x4
.endm

/* The block's pc lies just before the coroutine's saved sp, so one stp stores both.
 * It comes last, since that pc tells an observer that the registers are saved. */
.macro save_own
    mov x5, sp
    stp x29, x19, [x0, #CLF_BLOCK_OWN + CLF_SAVED_FP]
    stp x3, x5, [x0, #CLF_BLOCK_PC]
.endm

/* Entry: x4 = the coroutine's pc. */
.macro finish_resume
    mvn x6, x3
    mov x5, sp
    str x6, [x0, #CLF_BLOCK_PC]
    stp x5, x29, [x0, #CLF_BLOCK_RESUMER + CLF_SAVED_SP]
    str x19, [x0, #CLF_BLOCK_RESUMER + CLF_SAVED_BASE]
    enter CLF_BLOCK_OWN
.endm

/* Entry: x4 = the resumer's pc. */
.macro finish_suspend
    save_own
    enter CLF_BLOCK_RESUMER
.endm

/* Entry: x4 = the target's pc. */
.macro finish_transfer new_pc
    save_own
    mov x0, x2
    mov x2, #0
    enter CLF_BLOCK_OWN, \new_pc
.endm

/* Each leaves in x4 the pc of the side that is not running. */
.macro require_suspended block, otherwise
    ldr x4, [\block, #CLF_BLOCK_PC]
    cmp x4, #0
    b.le \otherwise
.endm

.macro require_running otherwise
    ldr x4, [x0, #CLF_BLOCK_PC]
    tbz x4, #63, \otherwise
    mvn x4, x4
.endm

/* Reads a field of the thread's gate into x5. */
.macro load_gate field
    adrp x5, :gottprel:clf__thread_gate
    ldr x5, [x5, #:gottprel_lo12:clf__thread_gate]
    mrs x6, tpidr_el0
    add x5, x5, x6
    ldr x5, [x5, #\field]
.endm

/* Leaves \zero at 0. */
.macro require_no_exception zero, otherwise
    load_gate CLF_GATE_EXCEPTIONS
    ldp x5, x6, [x5]
    orr \zero, x5, x6
    cbnz \zero, \otherwise
.endm

/* A write to FPCR drains the pipeline on many CPUs, so it is made only for a change. */
.macro switch_fp_control from, to
    mrs x5, fpcr
    ldr x6, [x0, #\to]
    str x5, [x0, #\from]
    cmp x5, x6
    b.eq 1f
    msr fpcr, x6
1:
.endm

/* Jumps straight back with a detour: the C function for the caller to call instead. */
.macro decline detour
    ldr x2, [x0, #CLF_BLOCK_DETOURS]
    ldr x2, [x2, #\detour]
    br x3
.endm

    .text
    .p2align 6
function clf_switch
route .Lresume
    load_gate CLF_GATE_PC_FLOOR
    ldr x4, [x0, #CLF_BLOCK_PC]
    cmp x4, x5
    b.le .Ldecline_resume
    mov x2, #0
    finish_resume

route .Lsuspend
    require_running .Ldecline_suspend
    mov x2, #0
    finish_suspend

route .Lresume_cxx
    require_no_exception x2, .Ldecline_resume
    require_suspended x0, .Ldecline_resume
    finish_resume

route .Lsuspend_cxx
    require_no_exception x2, .Ldecline_suspend
    require_running .Ldecline_suspend
    finish_suspend

route .Lresume_own_fp
    require_no_exception x2, .Ldecline_resume
    require_suspended x0, .Ldecline_resume
    switch_fp_control CLF_BLOCK_RESUMER_FP_CONTROL, CLF_BLOCK_OWN_FP_CONTROL
    finish_resume

route .Lsuspend_own_fp
    require_no_exception x2, .Ldecline_suspend
    require_running .Ldecline_suspend
    switch_fp_control CLF_BLOCK_OWN_FP_CONTROL, CLF_BLOCK_RESUMER_FP_CONTROL
    finish_suspend

route .Lresume_forced
    ldr x4, [x0, #CLF_BLOCK_PC]
    finish_resume

route .Lsuspend_forced
    ldr x4, [x0, #CLF_BLOCK_PC]
    mvn x4, x4
    finish_suspend

route .Ltransfer_cxx
    require_no_exception x5, .Ldecline_transfer
.Ltransfer:
    LANDING_PAD
    ldr x4, [x0, #CLF_BLOCK_PC]
    tbz x4, #63, .Ldecline_transfer
    require_suspended x2, .Ldecline_transfer
    ldr x5, [x2, #CLF_BLOCK_TRANSFER]
    cmp x5, x16 /* x16 is this route; a target with other routes needs the C path */
    b.ne .Ldecline_transfer
.Ltransfer_forced:
    LANDING_PAD
    ldr x4, [x2, #CLF_BLOCK_PC]
    /* The target inherits the resumer. */
    ldr x5, [x0, #CLF_BLOCK_PC]
    ldp x6, x7, [x0, #CLF_BLOCK_RESUMER + CLF_SAVED_SP]
    ldr x8, [x0, #CLF_BLOCK_RESUMER + CLF_SAVED_BASE]
    str x5, [x2, #CLF_BLOCK_PC]
    stp x6, x7, [x2, #CLF_BLOCK_RESUMER + CLF_SAVED_SP]
    str x8, [x2, #CLF_BLOCK_RESUMER + CLF_SAVED_BASE]
    finish_transfer

/* The target keeps its saved pc until the thread is on its stack, so that a dump can
 * read both fibers at any instruction. */
route .Lpass_cxx
    require_no_exception x5, .Ldecline_transfer
.Lpass:
    LANDING_PAD
    ldr x4, [x2, #CLF_BLOCK_PC]
    ldr x8, [x0, #CLF_BLOCK_PC]
    finish_transfer x8

route .Lexit
    ldr x4, [x0, #CLF_BLOCK_PC]
    mvn x4, x4
    str xzr, [x0, #CLF_BLOCK_PC]
    enter CLF_BLOCK_RESUMER

route .Ldecline_resume
    decline CLF_DETOUR_RESUME
route .Ldecline_suspend
    decline CLF_DETOUR_SUSPEND
route .Ldecline_transfer
    str x2, [x0, #CLF_BLOCK_TRANSFER_TO]
    decline CLF_DETOUR_TRANSFER
end_function clf_switch

/* The first code on a stack, in the frame that root.h draws. Unwinders subtract
 * one from a return address before they look it up, so a nop precedes each label
 * that serves as a return address. Those nops never run. */
    .p2align 4
function clf_coro_start
    .cfi_def_cfa sp, 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    nop
.Lstart:
    LANDING_PAD
    mov x19, x0
    ldr x16, [x0, #CLF_BLOCK_ENTRY]
    blr x16
    mov x1, x0
    mov x0, x19
    mov x2, #0
    adr x3, .Lstart_left
    b .Lexit
.Lstart_left:
    nop
end_function clf_coro_start

function clf_fiber_root
    .cfi_undefined x30
    nop
.Lroot:
    nop
    .cfi_endproc
    /* The label's address has no CFI, and there libunwind takes x30 for the next
     * frame. If the label were restored into x30, perf would show it twice, so x16
     * is the return column here. */
    .cfi_startproc
    .cfi_return_column x16
    .cfi_undefined x16
    .cfi_undefined x30
    nop
    .cfi_def_cfa sp, 16
    .cfi_offset x29, -16
    .cfi_offset x16, -8
    nop
.Llabelled_root:
    nop
end_function clf_fiber_root

    address_tables

#include "notes.inc"
