/* x86_64: makecontext, swapcontext and setcontext, on glibc's ucontext_t.
 *
 * A ucontext_t is not on its stack, so perf does not copy it, and no CFI may name it. The target's
 * registers are therefore fetched into scratch ones before the stack pointer moves.
 * setcontext ends inside swapcontext, as ontop_fcontext does inside jump_fcontext. */
#include "frames.inc"
#include "layout.h"
#include "symbols.inc"

#include <sys/syscall.h>

#define SIG_SETMASK 2

.macro unless_served call
    movl $\call, %r11d
    cmpb $0, clf__serves_ucontext(%rip)
    je clf_ucontext_detour
.endm

/* Entry: %r8 = the target, %rdx = where to store the old mask, or 0. */
.macro set_signal_mask
    movl $SIG_SETMASK, %edi
    leaq CLF_UC_MASK(%r8), %rsi
    movl $CLF_KERNEL_MASK_SIZE, %r10d
    movl $SYS_rt_sigprocmask, %eax
    syscall
    testq %rax, %rax
.endm

/* Runs \action on each callee-saved register, with its offset and a scratch one to stand in. */
.macro for_each_saved action
    \action %rbx, CLF_UC_RBX, %rax
    \action %r12, CLF_UC_R12, %rcx
    \action %r13, CLF_UC_R13, %rdx
    \action %r14, CLF_UC_R14, %rsi
    \action %r15, CLF_UC_R15, %rdi
    \action %rbp, CLF_UC_RBP, %r9
.endm

.macro store register, offset, stand_in
    movq \register, \offset(%rdi)
.endm

.macro fetch register, offset, stand_in
    movq \offset(%r8), \stand_in
.endm

.macro describe register, offset, stand_in
    .cfi_register \register, \stand_in
.endm

.macro settle register, offset, stand_in
    movq \stand_in, \register
    .cfi_same_value \register
.endm

    .text
/* Jumps to the function that clf__ucontext_target names, with the arguments as they came.
 * Entry: %r11d = which call this is. */
function clf_ucontext_detour, local
    open_frame
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    pushq %\register
    .endr
    movl %r11d, %edi
    callq clf__ucontext_target
    movq %rax, %r11
    .irp register, r9, r8, rcx, rdx, rsi, rdi
    popq %\register
    .endr
    close_frame
    xorl %eax, %eax /* makecontext is variadic, and takes nothing in vector registers */
    jmpq *%r11
end_function clf_ucontext_detour

function makecontext, default
    unless_served CLF_MAKECONTEXT
    jmp clf__makecontext
end_function makecontext

function setcontext, default
    unless_served CLF_SETCONTEXT
    movq %rdi, %r8
    xorl %edx, %edx
    set_signal_mask
    jz .Lenter
    movq %rax, %rdi
    jmp clf__ucontext_failed
end_function setcontext

    .p2align 6
function swapcontext, default
    unless_served CLF_SWAPCONTEXT
    for_each_saved store
    movq (%rsp), %rax
    movq %rax, CLF_UC_RIP(%rdi)
    leaq 8(%rsp), %rax
    movq %rax, CLF_UC_RSP(%rdi)
    leaq CLF_UC_FP_STATE(%rdi), %r9
    movq %r9, CLF_UC_FP_POINTER(%rdi)
    fnstenv (%r9)
    stmxcsr CLF_UC_MXCSR(%rdi) /* over the environment's last word, as glibc has it */
    movq %rsi, %r8
    leaq CLF_UC_MASK(%rdi), %rdx
    set_signal_mask
    jz .Lenter
    fldenv (%r9) /* storing it masked every exception */
    movq %rax, %rdi
    jmp clf__ucontext_failed

/* Entry: %r8 = the target. Unlike an fcontext, it has the whole FP environment, flags included. */
.Lenter:
    movq CLF_UC_FP_POINTER(%r8), %rax
    fldenv (%rax)
    ldmxcsr CLF_UC_MXCSR(%r8)
    for_each_saved fetch
    movq CLF_UC_RIP(%r8), %r11
    movq CLF_UC_RSP(%r8), %rsp
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %r11
    for_each_saved describe
    for_each_saved settle
    movq CLF_UC_RDI(%r8), %rdi
    movq CLF_UC_RSI(%r8), %rsi
    movq CLF_UC_RDX(%r8), %rdx
    movq CLF_UC_RCX(%r8), %rcx
    movq CLF_UC_R9(%r8), %r9
    movq CLF_UC_R8(%r8), %r8
    xorl %eax, %eax /* the result of the getcontext or swapcontext that saved the target */
    jmpq *%r11
end_function swapcontext

    .section .note.GNU-stack, "", @progbits
