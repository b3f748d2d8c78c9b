#include "base/maps_line.h"

#include <string.h>

#define BLANKS " \t"

/* Each `take_` function moves *text past what it reads, and returns whether that was there. */

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    if (c >= 'a' && c <= 'f')
        return (unsigned)(c - 'a' + 10);
    return c >= 'A' && c <= 'F' ? (unsigned)(c - 'A' + 10) : 16;
}

/* Not strtoull, which is not signal-safe, and also accepts signs and leading blanks. */
static bool take_number(const char **text, unsigned base, uint64_t *value)
{
    const char *start = *text;
    for (*value = 0; digit_value(**text) < base; ++*text)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit_value(**text), value))
            return false;
    return *text > start;
}

static bool take_character(const char **text, char expected)
{
    bool is_there = **text == expected;
    *text += is_there;
    return is_there;
}

static bool take_blanks(const char **text)
{
    size_t count = strspn(*text, BLANKS);
    *text += count;
    return count > 0;
}

static bool take_permissions(const char **text, bool *is_executable)
{
    size_t count = strcspn(*text, BLANKS);
    *is_executable = memchr(*text, 'x', count);
    *text += count;
    return count > 0;
}

bool clf__parse_maps_line(const char *text, struct clf_maps_line *line)
{
    uint64_t major, minor;
    if (!(take_number(&text, 16, &line->start) && take_character(&text, '-') &&
          take_number(&text, 16, &line->end) && take_blanks(&text) &&
          take_permissions(&text, &line->is_executable) && take_blanks(&text) &&
          take_number(&text, 16, &line->offset) && take_blanks(&text) &&
          take_number(&text, 16, &major) && take_character(&text, ':') &&
          take_number(&text, 16, &minor) && take_blanks(&text) &&
          take_number(&text, 10, &line->inode) && (take_blanks(&text) || !*text)))
        return false;
    static const char deleted[] = " (deleted)";
    size_t length = strlen(text);
    line->name = text;
    line->is_deleted =
        length > strlen(deleted) && strcmp(text + length - strlen(deleted), deleted) == 0;
    line->path_length = line->is_deleted ? length - strlen(deleted) : length;
    return true;
}
