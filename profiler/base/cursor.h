/* The bounds-checked cursor that reads every binary input, little-endian.
 *
 * A read past the end gives zeros and marks the cursor failed, which it then stays. So a parser may
 * read a whole record and test once, but must test before it trusts a count that it loops or
 * allocates by.
 */
#ifndef CLF_BASE_CURSOR_H
#define CLF_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct clf_cursor {
    const uint8_t *at, *end;
    uint64_t end_offset; /* of `end` in the input, for messages */
    bool failed;
};

/* `offset` is where `bytes` lies in the input. */
static inline struct clf_cursor clf_cursor_over(const void *bytes, size_t size, uint64_t offset)
{
    const uint8_t *at = bytes ? bytes : (const uint8_t *)"";
    return (struct clf_cursor){at, at + size, offset + size, false};
}

static inline size_t clf_cursor_left(const struct clf_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* After a failure, where the read that failed began. */
static inline uint64_t clf_cursor_offset(const struct clf_cursor *cursor)
{
    return cursor->end_offset - clf_cursor_left(cursor);
}

/* Passes over `count` items of `size` bytes, which may be unaligned, and returns them; or NULL. */
static inline const void *clf_cursor_array(struct clf_cursor *cursor, uint64_t count, size_t size)
{
    size_t bytes;
    const uint8_t *start = cursor->at;
    if (cursor->failed || __builtin_mul_overflow(count, size, &bytes) ||
        bytes > clf_cursor_left(cursor)) {
        cursor->failed = true;
        return NULL;
    }
    cursor->at += bytes;
    return start;
}

static inline const void *clf_cursor_bytes(struct clf_cursor *cursor, uint64_t size)
{
    return clf_cursor_array(cursor, size, 1);
}

/* Passes over `size` bytes, and returns a cursor on those alone, failed if this one is. */
static inline struct clf_cursor clf_cursor_part(struct clf_cursor *cursor, uint64_t size)
{
    uint64_t offset = clf_cursor_offset(cursor);
    const void *bytes = clf_cursor_bytes(cursor, size);
    struct clf_cursor part = clf_cursor_over(bytes, bytes ? size : 0, offset);
    part.failed = cursor->failed;
    return part;
}

#define CLF_CURSOR_READER(bits)                                                \
    static inline uint##bits##_t clf_cursor_u##bits(struct clf_cursor *cursor) \
    {                                                                          \
        uint##bits##_t value = 0;                                              \
        const void *bytes = clf_cursor_bytes(cursor, sizeof value);            \
        if (bytes)                                                             \
            memcpy(&value, bytes, sizeof value);                               \
        return value;                                                          \
    }
CLF_CURSOR_READER(8)
CLF_CURSOR_READER(16)
CLF_CURSOR_READER(32)
CLF_CURSOR_READER(64)

/* Unsigned LEB128, which is also a protocol buffer's varint. */
static inline uint64_t clf_cursor_varint(struct clf_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = clf_cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* A string that ends within the cursor's bytes; "" on failure. */
static inline const char *clf_cursor_string(struct clf_cursor *cursor)
{
    const char *text =
        clf_cursor_bytes(cursor, strnlen((const char *)cursor->at, clf_cursor_left(cursor)) + 1);
    return text ? text : "";
}

#endif
