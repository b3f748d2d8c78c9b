/* x86_64: every switch, and the two frames at the root of every stack.
 *
 * All routes lie inside the one symbol clf_switch. A sample taken just after
 * the stack pointer moves shows under the target, and the target did jump to
 * clf_switch, though by another route. Each route has its own final jump, so
 * that the CPU predicts each apart.
 *
 * Routes are jumped to, with the registers that jump.h lists. They use no
 * stack, and their CFI names registers only: perf copies just the current stack.
 *
 * There is no GNU property note. A shadow stack would need switching too, and
 * the landing points have no endbr64, so the linker must drop both marks. */
#include "block.h"

#define OTHER(field) (CLF_BLOCK_OTHER + CLF_CONTEXT_##field)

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

/* Reads the context at \offset(\base) into %rcx, %r10, %r11 and %r9. */
.macro load_target offset, base
    movq \offset + CLF_CONTEXT_PC(\base), %rcx
    movq \offset + CLF_CONTEXT_FP(\base), %r10
    movq \offset + CLF_CONTEXT_BASE(\base), %r11
    movq \offset + CLF_CONTEXT_SP(\base), %r9
.endm

.macro save_caller offset, base
    movq %rsp, \offset + CLF_CONTEXT_SP(\base)
    movq %rax, \offset + CLF_CONTEXT_PC(\base)
    movq %rbp, \offset + CLF_CONTEXT_FP(\base)
    movq %rbx, \offset + CLF_CONTEXT_BASE(\base)
.endm

/* A CFI walk changes stacks at the first instruction, a frame-pointer walk at
 * the second. Each changes all at once. */
.macro enter_target
    movq %r9, %rsp
    .cfi_register %rip, %rcx
    .cfi_register %rbp, %r10
    .cfi_register %rbx, %r11
    movq %r10, %rbp
    .cfi_same_value %rbp
    movq %r11, %rbx
    .cfi_same_value %rbx
    jmpq *%rcx
.endm

.macro exchange new_state
    movb $\new_state, CLF_BLOCK_STATE(%rdi)
    load_target CLF_BLOCK_OTHER, %rdi
    save_caller CLF_BLOCK_OTHER, %rdi
    enter_target
.endm

.macro require_state state, block, otherwise
    cmpb $\state, CLF_BLOCK_STATE(\block)
    jne \otherwise
.endm

/* Leaves \zero at 0. */
.macro require_no_exception zero, otherwise
    movq clf__thread_gate@gottpoff(%rip), %rcx
    movq %fs:CLF_THREAD_EXCEPTIONS(%rcx), %rcx
    movq (%rcx), \zero
    orq 8(%rcx), \zero
    jnz \otherwise
.endm

/* Loading a control register stalls, so it is done only when the two sides
 * differ in more than MXCSR's six status flags, which no call preserves. */
.macro exchange_fp_control
    movl CLF_BLOCK_FP_CONTROL(%rdi), %r8d
    movzwl CLF_BLOCK_FP_CONTROL + 4(%rdi), %r9d
    stmxcsr CLF_BLOCK_FP_CONTROL(%rdi)
    fnstcw CLF_BLOCK_FP_CONTROL + 4(%rdi)
    movl CLF_BLOCK_FP_CONTROL(%rdi), %r10d
    movzwl CLF_BLOCK_FP_CONTROL + 4(%rdi), %r11d
    xorl %r8d, %r10d
    xorl %r9d, %r11d
    andl $~0x3f, %r10d
    orl %r10d, %r11d
    jz 1f
    /* Both load from memory only. transfer_to is idle outside a transfer. */
    movl %r8d, CLF_BLOCK_TRANSFER_TO(%rdi)
    movl %r9d, CLF_BLOCK_TRANSFER_TO + 4(%rdi)
    ldmxcsr CLF_BLOCK_TRANSFER_TO(%rdi)
    fldcw CLF_BLOCK_TRANSFER_TO + 4(%rdi)
1:
.endm

/* Goes straight back, telling the caller to call C instead. */
.macro decline detour
    movq CLF_BLOCK_DETOURS(%rdi), %rdx
    movq \detour(%rdx), %rdx
    jmpq *%rax
.endm

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .p2align 6
function clf_switch
    /* clf__context_switch: %r8 = the context to save, %r9 = the one to enter. */
    caller_is_in_rax
    load_target 0, %r9
    save_caller 0, %r8
    enter_target

route .Lresume
    movq clf__thread_gate@gottpoff(%rip), %rcx
    cmpb $0, %fs:CLF_THREAD_READY(%rcx)
    je .Ldecline_resume
    require_state CLF_SUSPENDED, %rdi, .Ldecline_resume
    xorl %edx, %edx
    exchange CLF_RUNNING

route .Lsuspend
    require_state CLF_RUNNING, %rdi, .Ldecline_suspend
    xorl %edx, %edx
    exchange CLF_SUSPENDED

route .Lresume_cxx
    require_no_exception %rdx, .Ldecline_resume
    require_state CLF_SUSPENDED, %rdi, .Ldecline_resume
    exchange CLF_RUNNING

route .Lsuspend_cxx
    require_no_exception %rdx, .Ldecline_suspend
    require_state CLF_RUNNING, %rdi, .Ldecline_suspend
    exchange CLF_SUSPENDED

route .Lresume_own_fp
    require_no_exception %rdx, .Ldecline_resume
    require_state CLF_SUSPENDED, %rdi, .Ldecline_resume
    exchange_fp_control
    exchange CLF_RUNNING

route .Lsuspend_own_fp
    require_no_exception %rdx, .Ldecline_suspend
    require_state CLF_RUNNING, %rdi, .Ldecline_suspend
    exchange_fp_control
    exchange CLF_SUSPENDED

route .Ltransfer_cxx
    require_no_exception %r8, .Ldecline_transfer
.Ltransfer:
    require_state CLF_RUNNING, %rdi, .Ldecline_transfer
    require_state CLF_SUSPENDED, %rdx, .Ldecline_transfer
    movq CLF_BLOCK_TRANSFER(%rdx), %rcx
    cmpq CLF_BLOCK_TRANSFER(%rdi), %rcx /* a target of another kind needs more than this */
    jne .Ldecline_transfer
    movb $CLF_SUSPENDED, CLF_BLOCK_STATE(%rdi)
    movb $CLF_RUNNING, CLF_BLOCK_STATE(%rdx)
    load_target CLF_BLOCK_OTHER, %rdx
    /* The target inherits the resumer. Word by word, as the words were stored. */
    .irp word, OTHER(SP), OTHER(PC), OTHER(FP), OTHER(BASE)
    movq \word(%rdi), %r8
    movq %r8, \word(%rdx)
    .endr
    save_caller CLF_BLOCK_OTHER, %rdi
    movq %rdx, %rdi
    xorl %edx, %edx
    enter_target

route .Lexit
    movb $CLF_DONE, CLF_BLOCK_STATE(%rdi)
    xorl %edx, %edx
    load_target CLF_BLOCK_OTHER, %rdi
    enter_target

    caller_is_in_rax
.Ldecline_resume:
    decline CLF_DETOUR_RESUME
.Ldecline_suspend:
    decline CLF_DETOUR_SUSPEND
.Ldecline_transfer:
    movq %rdx, CLF_BLOCK_TRANSFER_TO(%rdi)
    decline CLF_DETOUR_TRANSFER
end_function clf_switch

/* The first code on a stack, in the frame that root.h draws. Unwinders look up
 * a return address minus one, so padding precedes each address that is used as
 * one; no padding runs. */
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
end_function clf_fiber_root

.macro object name
    .p2align 3
    .globl \name
    .hidden \name
    .type \name, @object
\name:
.endm

    .section .data.rel.ro, "aw"
object clf__routes
    .quad .Lresume, .Lsuspend, .Ltransfer
    .quad .Lresume_cxx, .Lsuspend_cxx, .Ltransfer_cxx
    .quad .Lresume_own_fp, .Lsuspend_own_fp, .Ldecline_transfer
    .quad .Ldecline_resume, .Ldecline_suspend, .Ldecline_transfer
    .size clf__routes, . - clf__routes

object clf__root_addresses
    .quad .Lroot, .Lstart
    .size clf__root_addresses, . - clf__root_addresses

    .section .note.GNU-stack, "", @progbits
