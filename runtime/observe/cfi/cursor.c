#include "observe/cfi/cursor.h"

#include "base/safe_read.h"

static uint64_t next_byte(struct clf_cfi_cursor *cursor)
{
    if (!cursor->has_failed && cursor->at - cursor->copy_start >= cursor->copy_size) {
        cursor->copy_start = cursor->at;
        cursor->copy_size = clf__read_own_memory(cursor->at, cursor->copy, sizeof cursor->copy);
        cursor->has_failed = cursor->copy_size == 0;
    }
    return cursor->has_failed ? 0 : cursor->copy[cursor->at++ - cursor->copy_start];
}

uint64_t clf__cfi_fixed(struct clf_cfi_cursor *cursor, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= next_byte(cursor) << 8 * i;
    return value;
}

static uint64_t read_leb128(struct clf_cfi_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = next_byte(cursor);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) ? value | ~UINT64_C(0x7f) << shift : value;
    }
    cursor->has_failed = true;
    return 0;
}

uint64_t clf__cfi_unsigned(struct clf_cfi_cursor *cursor)
{
    return read_leb128(cursor, false);
}

int64_t clf__cfi_signed(struct clf_cfi_cursor *cursor)
{
    return (int64_t)read_leb128(cursor, true);
}

uint64_t clf__cfi_encoded(struct clf_cfi_cursor *cursor, unsigned encoding)
{
    enum {
        ABSPTR = 0x0,
        UDATA4 = 0x3,
        UDATA8 = 0x4,
        SDATA4 = 0xb,
        SDATA8 = 0xc,
    };
    switch (encoding & 0xf) {
    case ABSPTR:
    case UDATA8:
    case SDATA8:
        return clf__cfi_fixed(cursor, 8);
    case UDATA4:
        return clf__cfi_fixed(cursor, 4);
    case SDATA4:
        return (uint64_t)(int32_t)clf__cfi_fixed(cursor, 4);
    default:
        cursor->has_failed = true;
        return 0;
    }
}
