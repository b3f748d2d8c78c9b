/* Protocol buffers' wire format: one field at a time. */
#ifndef CLF_INPUT_PROTOBUF_H
#define CLF_INPUT_PROTOBUF_H

#include "base/cursor.h"

enum {
    WIRE_VARINT,
    WIRE_64,
    WIRE_BYTES,
    WIRE_32 = 5
};

struct field {
    uint64_t number, value;
    unsigned wire;
    struct clf_cursor bytes;
};

/* Returns false if the field overruns, which fails the cursor, or is no field at all. */
static inline bool read_field(struct clf_cursor *cursor, struct field *field)
{
    uint64_t key = clf_cursor_varint(cursor);
    *field = (struct field){key >> 3, 0, key & 7, clf_cursor_over(NULL, 0, 0)};
    if (field->wire == WIRE_VARINT)
        field->value = clf_cursor_varint(cursor);
    else if (field->wire == WIRE_BYTES)
        field->bytes = clf_cursor_part(cursor, field->value = clf_cursor_varint(cursor));
    else if (field->wire == WIRE_64)
        field->value = clf_cursor_u64(cursor);
    else if (field->wire == WIRE_32)
        field->value = clf_cursor_u32(cursor);
    else
        return false;
    return !cursor->failed && field->number > 0;
}

#endif
