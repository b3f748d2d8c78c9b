#include "symbols/text.h"

#include "base/memory.h"
#include "symbols/elf_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#define TEXT_MAX ((size_t)1 << 30)

void *clf_text_load(const char *path, struct clf_cursor *text)
{
    int fd = clf_open_regular(path);
    if (fd < 0)
        return NULL;
    char *bytes = NULL;
    size_t size = 0, capacity = 0;
    ssize_t got = 1;
    while (got > 0 && size < TEXT_MAX) { /* files in /proc state no size */
        if (size == capacity)
            bytes = clf_resize(bytes, capacity = capacity ? 2 * capacity : 1 << 16, 1);
        if ((got = read(fd, bytes + size, capacity - size)) > 0)
            size += (size_t)got;
    }
    close(fd);
    if (got != 0) {
        free(bytes);
        return NULL;
    }
    *text = clf_cursor_over(bytes, size, 0);
    return bytes;
}

static size_t span(const struct clf_cursor *line, bool of_space)
{
    size_t length = 0;
    while (length < clf_cursor_left(line) && (line->at[length] <= ' ') == of_space)
        length++;
    return length;
}

bool clf_text_line(struct clf_cursor *text, struct clf_cursor *line)
{
    while (clf_cursor_left(text) > 0) {
        size_t length = 0;
        while (length < clf_cursor_left(text) && text->at[length] != '\n' &&
               text->at[length] != '\r')
            length++;
        *line = clf_cursor_part(text, length + (length < clf_cursor_left(text)));
        if (length >= 3 && memcmp(line->at, "\xef\xbb\xbf", 3) == 0)
            clf_cursor_bytes(line, 3);
        clf_cursor_bytes(line, span(line, true));
        length = clf_cursor_left(line);
        while (length > 0 && line->at[length - 1] <= ' ')
            length--;
        *line = clf_cursor_part(line, length);
        if (length > 0 && *line->at != '#')
            return true;
    }
    return false;
}

struct clf_cursor clf_text_word(struct clf_cursor *line)
{
    struct clf_cursor word = clf_cursor_part(line, span(line, false));
    line->failed |= clf_cursor_left(&word) == 0;
    clf_cursor_bytes(line, span(line, true));
    return word;
}

uint64_t clf_text_hex(struct clf_cursor *line)
{
    struct clf_cursor word = clf_text_word(line);
    if (clf_cursor_left(&word) > 2 && word.at[0] == '0' && tolower(word.at[1]) == 'x')
        clf_cursor_bytes(&word, 2);
    uint64_t value = 0;
    while (clf_cursor_left(&word) > 0) {
        int digit = tolower(clf_cursor_u8(&word));
        line->failed |= !isxdigit(digit) || value >> 60;
        value = value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return value;
}

const char *clf_text_intern(struct clf_intern *strings, struct clf_cursor text)
{
    size_t length = clf_cursor_left(&text);
    char *copy = memcpy(clf_alloc(length + 1, 1), text.at, length);
    const char *interned = clf_intern_string(strings, copy);
    free(copy);
    return interned;
}
