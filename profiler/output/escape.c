#include "output/escape.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool is_printable(uint32_t c)
{
    bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool surrogate = c >= 0xd800 && c < 0xe000;
    bool forbidden_in_xml = c == 0xfffe || c == 0xffff;
    return !control && !reorders && !surrogate && !forbidden_in_xml && c <= 0x10ffff;
}

/* The length of the printable character at `bytes`, or 0 if there is none. */
static size_t printable_length(const unsigned char *bytes)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return is_printable(bytes[0]);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t c = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        c = c << 6 | (bytes[i] & 0x3f);
    }
    return c >= least[length] && is_printable(c) ? length : 0;
}

char *clf_escape(const char *text)
{
    return clf_escape_also(text, "", "");
}

char *clf_escape_also(const char *text, const char *anywhere, const char *at_ends)
{
    char *escaped = clf_alloc(strlen(text) + 1, 4);
    char *out = escaped;
    for (const unsigned char *in = (const unsigned char *)text; *in;) {
        size_t length = printable_length(in);
        bool at_end = in == (const unsigned char *)text || !in[1];
        if (length && !(*anywhere && strchr(anywhere, *in)) && !(at_end && strchr(at_ends, *in))) {
            out = mempcpy(out, in, length);
            in += length;
        } else {
            out += snprintf(out, 5, "\\x%02x", *in++);
        }
    }
    return escaped;
}

void clf_put_escaped(const char *text, FILE *stream)
{
    char *escaped = clf_escape(text);
    fputs(escaped, stream);
    free(escaped);
}

void clf_say(const char *message)
{
    char *escaped = clf_escape(message);
    fprintf(stderr, "clearfiber: %s\n", escaped);
    free(escaped);
}
