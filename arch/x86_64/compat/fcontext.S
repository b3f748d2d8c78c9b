/* x86_64: Boost.Context's two switches.
 *
 * Each fills a struct clf_fcontext, moves the stack pointer to the target's, and empties that. Both
 * have one shape, so the CFI that described the old stack describes the new one.
 *
 * Both switches lie inside jump_fcontext, for the reason that every route lies in clf_switch: a
 * sample taken after the move appears under the target's callers, and they did enter it. */
#include "frames.inc"
#include "layout.h"
#include "symbols.inc"

#define STATE(field) clf__fcontext + CLF_FCONTEXT_##field(%rip)

/* No CFI here is relative, since clang's assembler loses count across .cfi_restore_state. */
#define CFA (CLF_FCONTEXT_PC + 8)

.macro for_each_saved action
    .set .Lslot, CLF_FCONTEXT_R12
    .irp register, r12, r13, r14, r15, rbx, rbp
    \action %\register, .Lslot
    .set .Lslot, .Lslot + 8
    .endr
.endm

.macro save register, offset
    movq \register, \offset(%rsp)
    .cfi_offset \register, \offset - CFA
.endm

.macro restore register, offset
    movq \offset(%rsp), \register
    .cfi_restore \register
.endm

/* Entry: %rdi = the target. Runs \leave with the context that was suspended in %rax and %rdi. */
.macro change_stacks leave
    .cfi_remember_state
    leaq -CLF_FCONTEXT_PC(%rsp), %rsp
    .cfi_def_cfa_offset CFA
    stmxcsr CLF_FCONTEXT_MXCSR(%rsp)
    fnstcw CLF_FCONTEXT_X87(%rsp)
    for_each_saved save
    movw $CLF_OUR_TAG, CLF_FCONTEXT_TAG(%rsp)
    movq %rsp, %rax
    movq %rdi, %rsp

    /* switch_fp_control in switch.S explains the two ways of loading MXCSR. */
    cmpb $0, STATE(ALWAYS_LOADS_FP)
    jne 1f
    movl CLF_FCONTEXT_MXCSR(%rax), %ecx
    xorl CLF_FCONTEXT_MXCSR(%rsp), %ecx
    testl $~0x3f, %ecx
    jz 2f
    andl $0x3f, %ecx
    xorl %ecx, CLF_FCONTEXT_MXCSR(%rsp)
1:  ldmxcsr CLF_FCONTEXT_MXCSR(%rsp)
2:  movzwl CLF_FCONTEXT_X87(%rax), %ecx
    cmpw CLF_FCONTEXT_X87(%rsp), %cx
    jne 4f
    .cfi_remember_state

    /* A tag left on the stack could later make someone else's context pass for ours. */
3:  movw $0, CLF_FCONTEXT_TAG(%rsp)
    for_each_saved restore
    leaq CLF_FCONTEXT_PC(%rsp), %rsp
    .cfi_def_cfa_offset 8
    movq %rax, %rdi
    \leave

    .cfi_restore_state
4:  fldcw CLF_FCONTEXT_X87(%rsp)
    jmp 3b
    .cfi_restore_state
.endm

/* The pair is both a result and, for a new context, two arguments. This is a jump, since the
 * return predictor holds the other stack's caller. */
.macro return_to_target
    movq %rsi, %rdx
    popq %rcx
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %rcx
    jmpq *%rcx
.endm

/* The function returns, or throws, through the target's switch. A tail call would be shorter, but
 * the function's return would then always be mispredicted. */
.macro run_on_top
    open_frame
    callq *%rdx
    close_frame
    movq %rax, %rdi
    movq %rdx, %rsi
    return_to_target
.endm

/* Entry: %r11 = the function that takes others' contexts. */
.macro pass_on_unless_tagged ours
    cmpb $0, STATE(MADE_ANY)
    je 1f
    cmpw $CLF_OUR_TAG, CLF_FCONTEXT_TAG(%rdi)
    je \ours
1:  jmpq *%r11
.endm

/* transfer_t jump_fcontext(fcontext_t to, void *data) */
    .text
    .p2align 6
function jump_fcontext, default
.Ljump_entry:
    movq STATE(OTHER_JUMP), %r11
    testq %r11, %r11
    jnz .Lwhose_target
.Ljump:
    change_stacks return_to_target
.Lwhose_target:
    pass_on_unless_tagged .Ljump

    .p2align 6
.Lontop:
    change_stacks run_on_top
end_function jump_fcontext

/* transfer_t ontop_fcontext(fcontext_t to, void *data, transfer_t (*function)(transfer_t)) */
function ontop_fcontext, default
.Lontop_entry:
    movq STATE(OTHER_ONTOP), %r11
    testq %r11, %r11
    jz .Lontop
    pass_on_unless_tagged .Lontop
end_function ontop_fcontext

/* The same two in boost::context::detail, as Boost exports them from 1.87 on. */
.macro newer_name name, target
function \name, default
    jmp \target
end_function \name
.endm

newer_name _ZN5boost7context6detail13jump_fcontextEPvS2_, .Ljump_entry
newer_name _ZN5boost7context6detail14ontop_fcontextEPvS2_PFNS1_10transfer_tES3_E, .Lontop_entry

    .section .note.GNU-stack, "", @progbits
