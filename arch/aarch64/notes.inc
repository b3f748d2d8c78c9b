/* aarch64: the notes that end each assembly file. */

    .section .note.GNU-stack, "", %progbits

/* BTI and PAC are honoured. The guarded control stack is not, so its bit is clear. */
    .section .note.gnu.property, "a"
    .p2align 3
    .long 4, 16, 5 /* name size, description size, NT_GNU_PROPERTY_TYPE_0 */
    .asciz "GNU"
    .long 0xc0000000, 4, 3, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI | PAC */
