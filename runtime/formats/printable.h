/* Decides which characters of untrusted text may be shown as they are, and escapes the rest. */
#ifndef CLF_FORMATS_PRINTABLE_H
#define CLF_FORMATS_PRINTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool clf__is_printable(uint32_t c)
{
    bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool surrogate = c >= 0xd800 && c < 0xe000;
    bool forbidden_in_xml = c == 0xfffe || c == 0xffff;
    return !control && !reorders && !surrogate && !forbidden_in_xml && c <= 0x10ffff;
}

/* The length of the printable character at `bytes`, or 0 if there is none. */
static inline size_t clf__printable_length(const unsigned char *bytes)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return clf__is_printable(bytes[0]);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t c = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        c = c << 6 | (bytes[i] & 0x3f);
    }
    return c >= least[length] && clf__is_printable(c) ? length : 0;
}

/* Copies as much of `text` as fits, and returns the rest. `size` must be at least 5. A byte that is
 * not printable becomes \xNN, and so do quotes and backslashes if `is_quoted`. The gdb extension's
 * memory.py must escape the same characters. */
static inline const char *clf__escape(const char *text, bool is_quoted, char *out, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const char *last = out + size - 5; *text && out <= last;) {
        const unsigned char *bytes = (const unsigned char *)text;
        size_t length =
            is_quoted && (*text == '"' || *text == '\\') ? 0 : clf__printable_length(bytes);
        const char escape[] = {'\\', 'x', digits[*bytes >> 4], digits[*bytes & 15]};
        size_t written = length ? length : sizeof escape;
        memcpy(out, length ? text : escape, written);
        out += written;
        text += length ? length : 1;
    }
    *out = '\0';
    return text;
}

#endif
