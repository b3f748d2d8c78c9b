/* x86_64: the frames at the root of every fcontext and ucontext.
 *
 * Their symbols are local, since a program may also link libclearfiber, whose root has the same
 * name. Like switch.S, no file here claims to support IBT or a shadow stack. */
#include "compat.h"
#include "frames.inc"
#include "symbols.inc"

    .text
function clf__has_shadow_stack
    xorl %eax, %eax
    rdsspq %rax /* a nop unless there is one */
    testq %rax, %rax
    setnz %al
    ret
end_function clf__has_shadow_stack

/* Calls a function that has arguments on the stack. If clf_context_start did, its frame would vary
 * in size, and every context's CFI would depend on the frame pointer.
 * Entry: %r14 = a struct clf_stack_arguments, and the other arguments in their registers. */
function clf_context_call, local
    open_frame
    movq CLF_ARGUMENTS_COUNT(%r14), %r10
1:  pushq CLF_ARGUMENTS_COUNT(%r14, %r10, 8) /* the words follow the count */
    decq %r10
    jnz 1b
    callq *CLF_ARGUMENTS_FUNCTION(%r14)
    close_frame
    ret
end_function clf_context_call

/* As clf_coro_start in switch.S, it must lie just before the root. A new context's pc, .Lstart, is
 * a return address on its stack, and tools distrust one that follows no call. So it follows the
 * call that never returns.
 * Entry: %rbx = the function, with its arguments loaded; %r12 = what to call if that returns;
 * %r13 = the argument for that. */
    .p2align 4
function clf_context_start, local
    .cfi_def_cfa %rsp, 16
    .cfi_offset %rbp, -16
1:  movq %r13, %rdi
    callq *%r12
.Lstart:
    callq *%rbx
    jmp 1b
end_function clf_context_start

function clf_fiber_root, local
    .cfi_undefined %rip
    nop
.Lroot:
    nop
end_function clf_fiber_root

    .section .data.rel.ro, "aw"
object clf__context_addresses
    .quad .Lroot, .Lstart, clf_context_call
    .size clf__context_addresses, . - clf__context_addresses

    .section .note.GNU-stack, "", @progbits
