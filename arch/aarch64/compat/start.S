/* aarch64: the frames at the root of every fcontext and ucontext.
 *
 * The files here mirror those of x86_64/compat, which give the reasons. Like Boost and glibc, they
 * sign no return address. */
#include "compat.h"
#include "frames.inc"
#include "symbols.inc"

    .text
    .p2align 2
function clf__has_shadow_stack
    CALL_PAD
    mov x16, #1
    hint #40 /* chkfeat: clears that bit if the guarded control stack is on */
    eor w0, w16, #1
    ret
end_function clf__has_shadow_stack

/* Entry: x22 = a struct clf_stack_arguments, and the other arguments in their registers. */
function clf_context_call, local
    CALL_PAD
    open_frame
    ldp x16, x9, [x22, #CLF_ARGUMENTS_FUNCTION]
    add x9, x22, x9, lsl #3 /* the last two words, since two precede the first */
1:  ldp x10, x11, [x9], #-16
    stp x10, x11, [sp, #-16]!
    cmp x9, x22
    b.ne 1b
    blr x16
    close_frame
    ret
end_function clf_context_call

/* Entry: x19 = the function, with its arguments loaded; x20 = what to call if that returns;
 * x21 = the argument for that. */
    .p2align 4
function clf_context_start, local
    .cfi_def_cfa sp, 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
1:  mov x0, x21
    blr x20
.Lstart:
    JUMP_PAD /* for glibc's setcontext, should a program reach that */
    blr x19
    b 1b
end_function clf_context_start

function clf_fiber_root, local
    .cfi_undefined x30
    nop
.Lroot:
    nop
end_function clf_fiber_root

    .section .data.rel.ro, "aw"
object clf__context_addresses
    .quad .Lroot, .Lstart, clf_context_call
    .size clf__context_addresses, . - clf__context_addresses

#include "notes.inc"
