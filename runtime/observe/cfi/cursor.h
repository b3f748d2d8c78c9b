/* Reads the numbers of .eh_frame from memory that may be unmapped. After a failure, every read
 * gives 0, so a caller need check only at the end. */
#ifndef CLF_OBSERVE_CFI_CURSOR_H
#define CLF_OBSERVE_CFI_CURSOR_H

#include <clearfiber/base.h>

struct clf_cfi_cursor {
    uintptr_t at;
    bool has_failed;
    uintptr_t copy_start;
    size_t copy_size;
    uint8_t copy[256];
};

/* A little-endian number of up to 8 bytes. */
uint64_t clf__cfi_fixed(struct clf_cfi_cursor *cursor, unsigned size);

/* LEB128. */
uint64_t clf__cfi_unsigned(struct clf_cfi_cursor *cursor);
int64_t clf__cfi_signed(struct clf_cfi_cursor *cursor);

/* A number in the format that the low four bits of a DW_EH_PE_ encoding name. */
uint64_t clf__cfi_encoded(struct clf_cfi_cursor *cursor, unsigned encoding);

#endif
