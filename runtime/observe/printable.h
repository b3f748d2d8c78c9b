/* Which characters of other people's text may be shown as they are. The command uses this too. */
#ifndef CLF_OBSERVE_PRINTABLE_H
#define CLF_OBSERVE_PRINTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

#endif
