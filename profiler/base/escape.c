#include "base/escape.h"

#include "base/memory.h"
#include "formats/printable.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

char *clf_escape(const char *text)
{
    return clf_escape_also(text, "", "");
}

char *clf_escape_also(const char *text, const char *anywhere, const char *at_ends)
{
    char *escaped = clf_alloc(strlen(text) + 1, 4);
    char *out = escaped;
    for (const unsigned char *in = (const unsigned char *)text; *in;) {
        size_t length = clf__printable_length(in);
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

char *clf_unescape(const char *text)
{
    char *raw = clf_alloc(strlen(text) + 1, 1);
    for (char *end = raw; *text; end++) {
        bool is_escape = strncmp(text, "\\x", 2) == 0 &&
                         strspn(text + 2, "0123456789abcdef") >= 2 &&
                         strncmp(text + 2, "00", 2) != 0;
        *end = *text;
        if (is_escape)
            *end = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
        text += is_escape ? 4 : 1;
    }
    return raw;
}

bool clf_is_shown_as(const char *raw, const char *text)
{
    if (strcmp(raw, text) == 0)
        return true;
    for (; *raw; raw++) {
        char escape[5] = "";
        if (*text == '\\')
            snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*raw);
        if (*escape && strncmp(text, escape, 4) == 0)
            text += 4;
        else if (*text++ != *raw)
            return false;
    }
    return !*text;
}
