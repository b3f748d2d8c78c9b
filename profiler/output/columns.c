#include "output/columns.h"

#include "base/escape.h"
#include "base/memory.h"
#include "formats/printable.h"
#include "profile/short_names.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    PIPED_COLUMNS = 160,
    USUAL_COLUMNS = 80, /* of a terminal that does not tell */
    LEAST_COLUMNS = 40,
    ESCAPE_COLUMNS = 4,
};

int clf_columns_of(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return PIPED_COLUMNS;
    return size.ws_col == 0              ? USUAL_COLUMNS
           : size.ws_col < LEAST_COLUMNS ? LEAST_COLUMNS
                                         : size.ws_col;
}

/* We write UTF-8 whatever the user's locale. A character that libc does not know may be wide. */
static int width_of_character(const char *bytes, size_t length)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    wchar_t character;
    int width =
        mbrtowc(&character, bytes, length, &(mbstate_t){0}) == length ? wcwidth(character) : -1;
    uselocale(previous);
    return width < 0 ? 2 : width;
}

/* Passes one character, and returns its width. */
static int pass(const char **text)
{
    const char *bytes = *text;
    size_t length = clf__printable_length((const unsigned char *)bytes);
    *text += length ? length : 1;
    return length == 0 ? ESCAPE_COLUMNS : length == 1 ? 1 : width_of_character(bytes, length);
}

int clf_width_of(const char *text)
{
    int width = 0;
    while (*text && width < CLF_UNLIMITED_COLUMNS)
        width += pass(&text);
    return width;
}

size_t clf_head_that_fits(const char *text, int room)
{
    const char *end = text;
    for (const char *next = text; *next && (room -= pass(&next)) >= 0;)
        end = next;
    return (size_t)(end - text);
}

size_t clf_tail_that_fits(const char *text, int room)
{
    for (int excess = clf_width_of(text) - room; *text && excess > 0;)
        excess -= pass(&text);
    return strlen(text);
}

char *clf_cut_middle(const char *text, int room)
{
    if (clf_width_of(text) <= room)
        return clf_format("%s", text);
    int head = room / 3; /* the end of a name or a path tells more than its start */
    return clf_format("%.*s" CLF_CUT_MARK "%s", (int)clf_head_that_fits(text, head), text,
                      text + strlen(text) - clf_tail_that_fits(text, room - head - 1));
}

void clf_put_wrapped(const char *text, int indent, int columns, FILE *stream)
{
    int room = columns - indent > ESCAPE_COLUMNS ? columns - indent : ESCAPE_COLUMNS;
    for (;;) {
        size_t length = clf_head_that_fits(text, room);
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
        length = space ? (size_t)(space - text) : length;
        char *line = clf_format("%.*s", (int)length, text);
        clf_put_escaped(line, stream);
        free(line);
        fputc('\n', stream);
        text += length + (space != NULL);
        if (!*text)
            return;
        fprintf(stream, "%*s", indent, "");
    }
}
