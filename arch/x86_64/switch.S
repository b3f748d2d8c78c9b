/* x86_64: every switch, and the two frames at the root of every stack.
 *
 * block.h defines routes, detours and sides. All routes lie inside the one symbol
 * clf_switch, for this reason: a sample taken just after the stack pointer moves
 * appears under the target's callers, and they did enter clf_switch, though by
 * another route. Each route has its own final jump, so that the CPU predicts
 * each separately.
 *
 * Routes are jumped to, with the registers that jump.h lists. They use no
 * stack, and their CFI names registers only: perf copies just the current stack.
 *
 * There is no GNU property note. A shadow stack would need switching too, and
 * the landing points have no endbr64, so the linker must not mark the output as
 * supporting either (SHSTK or IBT). */
#include "block.h"
#include "symbols.inc"

/* The state of the CFI wherever a route starts: the caller's stack is untouched. */
.macro caller_is_in_rax
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rax
    .cfi_same_value %rbp
    .cfi_same_value %rbx
.endm

.macro route name
    .p2align 6
    caller_is_in_rax
\name:
.endm

.macro save side
    movq %rsp, \side + CLF_SAVED_SP(%rdi)
    movq %rbp, \side + CLF_SAVED_FP(%rdi)
    movq %rbx, \side + CLF_SAVED_BASE(%rdi)
.endm

/* Entry: %rcx = the target's pc. A CFI walk changes stacks when %rsp does, and
 * a frame-pointer walk when %rbp does: each all at once. `new_pc` is a register to
 * store as the block's pc once the stack has changed. */
.macro enter side, new_pc
    movq \side + CLF_SAVED_FP(%rdi), %r10
    movq \side + CLF_SAVED_BASE(%rdi), %r11
    movq \side + CLF_SAVED_SP(%rdi), %rsp
    .cfi_register %rip, %rcx
    .cfi_register %rbp, %r10
    .cfi_register %rbx, %r11
    .ifnb \new_pc
    movq \new_pc, CLF_BLOCK_PC(%rdi)
    .endif
    movq %r11, %rbx
    .cfi_same_value %rbx
    movq %r10, %rbp
    .cfi_same_value %rbp
    jmpq *%rcx
.endm

/* Entry: %rcx = the coroutine's pc. */
.macro finish_resume
    movq %rax, %r8
    notq %r8
    movq %r8, CLF_BLOCK_PC(%rdi)
    save CLF_BLOCK_RESUMER
    enter CLF_BLOCK_OWN
.endm

/* Entry: %rcx = the resumer's pc. */
.macro finish_suspend
    movq %rax, CLF_BLOCK_PC(%rdi)
    save CLF_BLOCK_OWN
    enter CLF_BLOCK_RESUMER
.endm

/* Entry: %rcx = the target's pc. The caller's pc is stored after its registers: see
 * clf__fiber_at_sp. */
.macro finish_transfer new_pc
    save CLF_BLOCK_OWN
    movq %rax, CLF_BLOCK_PC(%rdi)
    movq %rdx, %rdi
    xorl %edx, %edx
    enter CLF_BLOCK_OWN, \new_pc
.endm

/* Each leaves in %rcx the pc of the side that is not running. */
.macro require_suspended block, otherwise
    movq CLF_BLOCK_PC(\block), %rcx
    testq %rcx, %rcx
    jle \otherwise
.endm

.macro require_running otherwise
    movq CLF_BLOCK_PC(%rdi), %rcx
    xorq $-1, %rcx
    jle \otherwise
.endm

/* Leaves \zero at 0. */
.macro require_no_exception zero, otherwise
    movq clf__thread_gate@gottpoff(%rip), %rcx
    movq %fs:CLF_GATE_EXCEPTIONS(%rcx), %rcx
    movq (%rcx), \zero
    orq 8(%rcx), \zero
    jnz \otherwise
.endm

/* Only MXCSR's control bits need switching. Its low six bits are sticky flags, which no call
 * preserves, and a load that changes those costs Intel's CPUs about 60 ns. So it is loaded only if
 * the control bits differ, and with the flags as they are. On AMD's, any load is cheaper than
 * reading back what stmxcsr stored, so there the block says to skip the comparison. */
.macro switch_fp_control from, to
    stmxcsr \from(%rdi)
    fnstcw \from + 4(%rdi)
    movzwl \from + 4(%rdi), %r8d
    cmpw \to + 4(%rdi), %r8w
    je 1f
    fldcw \to + 4(%rdi)
1:  cmpb $0, CLF_BLOCK_ALWAYS_LOADS_FP(%rdi)
    jne 2f
    movl \from(%rdi), %r8d
    xorl \to(%rdi), %r8d
    testl $~0x3f, %r8d
    jz 3f
    andl $0x3f, %r8d
    xorl %r8d, \to(%rdi)
2:  ldmxcsr \to(%rdi)
3:
.endm

/* Jumps straight back with a detour: the C function for the caller to call instead. */
.macro decline detour
    movq CLF_BLOCK_DETOURS(%rdi), %rdx
    movq \detour(%rdx), %rdx
    jmpq *%rax
.endm

    .text
    .p2align 6
function clf_switch
route .Lresume
    movq clf__thread_gate@gottpoff(%rip), %r8
    movq CLF_BLOCK_PC(%rdi), %rcx
    cmpq %fs:CLF_GATE_PC_FLOOR(%r8), %rcx
    jle .Ldecline_resume
    xorl %edx, %edx
    finish_resume

route .Lsuspend
    require_running .Ldecline_suspend
    xorl %edx, %edx
    finish_suspend

route .Lresume_cxx
    require_no_exception %rdx, .Ldecline_resume
    require_suspended %rdi, .Ldecline_resume
    finish_resume

route .Lsuspend_cxx
    require_no_exception %rdx, .Ldecline_suspend
    require_running .Ldecline_suspend
    finish_suspend

route .Lresume_own_fp
    require_no_exception %rdx, .Ldecline_resume
    require_suspended %rdi, .Ldecline_resume
    switch_fp_control CLF_BLOCK_RESUMER_FP_CONTROL, CLF_BLOCK_OWN_FP_CONTROL
    finish_resume

route .Lsuspend_own_fp
    require_no_exception %rdx, .Ldecline_suspend
    require_running .Ldecline_suspend
    switch_fp_control CLF_BLOCK_OWN_FP_CONTROL, CLF_BLOCK_RESUMER_FP_CONTROL
    finish_suspend

route .Lresume_forced
    movq CLF_BLOCK_PC(%rdi), %rcx
    finish_resume

route .Lsuspend_forced
    movq CLF_BLOCK_PC(%rdi), %rcx
    notq %rcx
    finish_suspend

route .Ltransfer_cxx
    require_no_exception %r8, .Ldecline_transfer
.Ltransfer:
    require_running .Ldecline_transfer
    require_suspended %rdx, .Ldecline_transfer
    movq CLF_BLOCK_TRANSFER(%rdx), %r8
    cmpq CLF_BLOCK_TRANSFER(%rdi), %r8 /* a target with other routes needs the C path */
    jne .Ldecline_transfer
.Ltransfer_forced:
    movq CLF_BLOCK_PC(%rdx), %rcx
    /* The target inherits the resumer. It is copied word by word, as it was stored,
     * so that each load can be forwarded from its store. */
    .irp word, CLF_BLOCK_PC, CLF_BLOCK_RESUMER, CLF_BLOCK_RESUMER+8, CLF_BLOCK_RESUMER+16
    movq \word(%rdi), %r8
    movq %r8, \word(%rdx)
    .endr
    finish_transfer

/* The target keeps its saved pc until the thread is on its stack, so that a dump can
 * read both fibers at any instruction. */
route .Lpass_cxx
    require_no_exception %r8, .Ldecline_transfer
.Lpass:
    movq CLF_BLOCK_PC(%rdx), %rcx
    movq CLF_BLOCK_PC(%rdi), %r8
    finish_transfer %r8

route .Lexit
    movq CLF_BLOCK_PC(%rdi), %rcx
    notq %rcx
    movq $0, CLF_BLOCK_PC(%rdi)
    enter CLF_BLOCK_RESUMER

    caller_is_in_rax
.Ldecline_resume:
    decline CLF_DETOUR_RESUME
.Ldecline_suspend:
    decline CLF_DETOUR_SUSPEND
.Ldecline_transfer:
    movq %rdx, CLF_BLOCK_TRANSFER_TO(%rdi)
    decline CLF_DETOUR_TRANSFER
end_function clf_switch

/* The out-of-line forms: the inline sequence inside an ordinary frame. They leave
 * by a jump, since the return predictor holds the other stack's caller. */
.macro exported name, route
    .p2align 4
function \name, default
    pushq %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    movq %rsp, %rbp
    .irp register, r12, r13, r14, r15
    pushq %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
    .endr
    .if \route == CLF_BLOCK_TRANSFER
    xchgq %rsi, %rdx
    .endif
    leaq 1f(%rip), %rax
    jmpq *\route(%rdi)
1:  movq %rsi, %rax
    testq %rdx, %rdx
    jnz 3f
    .cfi_remember_state
2:
    .irp register, r15, r14, r13, r12, rbp
    popq %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
    .endr
    popq %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    jmpq *%rcx
    .cfi_restore_state
3:  callq *%rdx
    jmp 2b
end_function \name
.endm

exported clf_coro_resume, CLF_BLOCK_RESUME
exported clf_coro_suspend, CLF_BLOCK_SUSPEND
exported clf_coro_transfer, CLF_BLOCK_TRANSFER

/* The first code on a stack, in the frame that root.h draws. Unwinders subtract
 * one from a return address before they look it up, so a nop precedes each label
 * that serves as a return address. Those nops never run. */
    .p2align 4
function clf_coro_start
    .cfi_def_cfa %rsp, 16
    .cfi_offset %rbp, -16
    nop
.Lstart:
    movq %rdi, %rbx
    callq *CLF_BLOCK_ENTRY(%rdi)
    movq %rbx, %rdi
    movq %rax, %rsi
    xorl %edx, %edx
    leaq .Lstart_left(%rip), %rax
    jmp .Lexit
.Lstart_left:
    nop
end_function clf_coro_start

function clf_fiber_root
    .cfi_undefined %rip
    nop
.Lroot:
    nop
    .cfi_def_cfa %rsp, 16
    .cfi_offset %rip, -8
    .cfi_offset %rbp, -16
    nop
.Llabelled_root:
    nop
end_function clf_fiber_root

    address_tables

    .section .note.GNU-stack, "", @progbits
