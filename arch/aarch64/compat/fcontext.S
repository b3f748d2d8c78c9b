/* aarch64: Boost.Context's two switches.
 *
 * `perf record -g` joins x30 to the chain from x29, so one instruction loads both. */
#include "frames.inc"
#include "layout.h"
#include "symbols.inc"

#define STATE(field) :lo12:clf__fcontext + CLF_FCONTEXT_##field

.macro for_each_pair action
    \action d8, d9, CLF_FCONTEXT_D8
    \action d10, d11, CLF_FCONTEXT_D8+16
    \action d12, d13, CLF_FCONTEXT_D8+32
    \action d14, d15, CLF_FCONTEXT_D8+48
    \action x19, x20, CLF_FCONTEXT_X19
    \action x21, x22, CLF_FCONTEXT_X19+16
    \action x23, x24, CLF_FCONTEXT_X19+32
    \action x25, x26, CLF_FCONTEXT_X19+48
    \action x27, x28, CLF_FCONTEXT_X19+64
    \action x29, x30, CLF_FCONTEXT_X19+80
.endm

.macro save first, second, offset
    stp \first, \second, [sp, #\offset]
    .cfi_offset \first, \offset - CLF_FCONTEXT_SIZE
    .cfi_offset \second, \offset + 8 - CLF_FCONTEXT_SIZE
.endm

.macro restore first, second, offset
    ldp \first, \second, [sp, #\offset]
    .cfi_restore \first
    .cfi_restore \second
.endm

/* Entry: x0 = the target. Leaves there the context that was suspended. */
.macro change_stacks
    sub sp, sp, #CLF_FCONTEXT_SIZE
    .cfi_def_cfa_offset CLF_FCONTEXT_SIZE
    for_each_pair save
    mov x9, sp
    stp x30, x9, [sp, #CLF_FCONTEXT_PC] /* and the tag */
    mov sp, x0
    mov x0, x9
    for_each_pair restore
    str xzr, [sp, #CLF_FCONTEXT_TAG]
    add sp, sp, #CLF_FCONTEXT_SIZE
    .cfi_def_cfa_offset 0
.endm

/* Entry: x16 = the function that takes others' contexts. */
.macro pass_on_unless_tagged ours
    adrp x9, clf__fcontext + CLF_FCONTEXT_MADE_ANY
    ldrb w9, [x9, STATE(MADE_ANY)]
    cbz w9, 1f
    ldr x9, [x0, #CLF_FCONTEXT_TAG]
    cmp x9, x0
    b.eq \ours
1:  br x16
.endm

/* transfer_t jump_fcontext(fcontext_t to, void *data), which returns the pair in x0 and x1.
 * It leaves by a return, since its callers have no landing pads. */
    .text
    .p2align 6
function jump_fcontext, default
.Ljump_entry:
    CALL_PAD
    adrp x16, clf__fcontext + CLF_FCONTEXT_OTHER_JUMP
    ldr x16, [x16, STATE(OTHER_JUMP)]
    cbnz x16, .Lwhose_target
.Ljump:
    change_stacks
    ret

.Lwhose_target:
    pass_on_unless_tagged .Ljump

    .p2align 4
.Lontop:
    change_stacks
    mov x16, x2 /* a function's landing pad admits a jump only through x16 or x17 */
    br x16
end_function jump_fcontext

/* transfer_t ontop_fcontext(fcontext_t to, void *data, transfer_t (*function)(transfer_t)) */
function ontop_fcontext, default
.Lontop_entry:
    CALL_PAD
    adrp x16, clf__fcontext + CLF_FCONTEXT_OTHER_ONTOP
    ldr x16, [x16, STATE(OTHER_ONTOP)]
    cbz x16, .Lontop
    pass_on_unless_tagged .Lontop
end_function ontop_fcontext

.macro newer_name name, target
function \name, default
    CALL_PAD
    b \target
end_function \name
.endm

newer_name _ZN5boost7context6detail13jump_fcontextEPvS2_, .Ljump_entry
newer_name _ZN5boost7context6detail14ontop_fcontextEPvS2_PFNS1_10transfer_tES3_E, .Lontop_entry

#include "notes.inc"
