#include "input/lines.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    READ_SIZE = 128 << 10
};

/* The length of a UTF-8 byte-order mark at `text`, or 0. */
static size_t mark_length(const void *text, size_t size)
{
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

char *clf_head_as_text(struct clf_cursor head, size_t *size)
{
    clf_cursor_bytes(&head, mark_length(head.at, clf_cursor_left(&head)));
    *size = clf_cursor_left(&head);
    return memcpy(clf_alloc(*size + 1, 1), head.at, *size);
}

char *clf_next_head_line(char **rest)
{
    char *line = *rest ? strsep(rest, strchr(*rest, '\n') ? "\n" : "\r") : NULL;
    for (size_t length = line ? strlen(line) : 0; length > 0 && clf_is_blank(line[length - 1]);)
        line[--length] = '\0';
    return line;
}

void clf_lines_init(struct clf_lines *lines, const struct clf_reading *reading,
                    struct clf_error *error)
{
    struct clf_cursor head = clf_stream_head(reading->stream);
    size_t size = clf_cursor_left(&head);
    bool only_returns = !memchr(head.at, '\n', size) && memchr(head.at, '\r', size);
    *lines = (struct clf_lines){.reading = reading,
                                .error = error,
                                .capacity = 2 * READ_SIZE,
                                .buffer = clf_resize(NULL, 2 * READ_SIZE, 1),
                                .newline = only_returns ? '\r' : '\n'};
}

bool clf_lines_fail(struct clf_lines *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = clf_vformat(format, arguments);
    va_end(arguments);
    if (!lines->failed)
        clf_fail(lines->error, "bad_input", "%s, line %" PRIu64 ": %s",
                 clf_stream_name(lines->reading->stream), lines->number, cause);
    free(cause);
    lines->failed = true;
    return false;
}

void clf_lines_mark_cut(struct clf_lines *lines)
{
    lines->is_cut = true;
    clf_profile_mark_partial(lines->reading->profile, "%s is cut short at line %" PRIu64,
                             clf_stream_name(lines->reading->stream), lines->number);
}

/* Reads more after the unfinished line, and leaves room for a NUL at the end. */
static void refill(struct clf_lines *lines)
{
    size_t kept = lines->end - lines->start;
    if (lines->start > 0)
        memmove(lines->buffer, lines->buffer + lines->start, kept);
    if (kept + READ_SIZE >= lines->capacity)
        lines->buffer = clf_resize(lines->buffer, lines->capacity *= 2, 1);
    size_t got = clf_stream_read(lines->reading->stream, lines->buffer + kept, READ_SIZE);
    lines->start = 0;
    lines->end = kept + got;
    lines->at_end = got < READ_SIZE;
    lines->first_nul = kept + strnlen(lines->buffer + kept, got);
}

/* At the end of the input: whether the bytes after the last newline count as a line. */
static bool has_last_line(struct clf_lines *lines)
{
    bool is_cut;
    const char *problem = clf_stream_problem(lines->reading->stream, &is_cut);
    if (problem && !is_cut)
        return clf_lines_fail(lines, "%s", problem);
    if (problem)
        clf_lines_mark_cut(lines);
    return lines->is_unended = !problem && lines->start < lines->end;
}

bool clf_lines_next(struct clf_lines *lines)
{
    if (lines->failed || lines->is_unended)
        return false;
    lines->number++;
    char *stop;
    for (size_t searched = 0;; refill(lines)) {
        char *from = lines->buffer + lines->start;
        stop = memchr(from + searched, lines->newline, lines->first_nul - lines->start - searched);
        searched = stop ? (size_t)(stop - from) : lines->first_nul - lines->start;
        if (searched > CLF_LINE_MAX)
            return clf_lines_fail(lines, "the line is longer than the limit of %zu MiB",
                                  CLF_LINE_MAX >> 20);
        if (stop)
            break;
        if (lines->first_nul < lines->end)
            return clf_lines_fail(lines, "a NUL byte, so the text is corrupt");
        if (lines->at_end) {
            if (!has_last_line(lines))
                return false;
            stop = from + searched;
            break;
        }
    }
    char *text = lines->buffer + lines->start;
    lines->start = (size_t)(stop - lines->buffer) + 1;
    /* Any line may begin with a byte-order mark, since files get concatenated. */
    text += mark_length(text, (size_t)(stop - text));
    while (stop > text && clf_is_blank(stop[-1]))
        stop--;
    *stop = '\0';
    lines->text = text;
    lines->length = (size_t)(stop - text);
    return true;
}

bool clf_lines_deinit(struct clf_lines *lines)
{
    free(lines->buffer);
    return !lines->failed;
}

bool clf_scan_decimal(const char **at, uint64_t *value)
{
    const char *next = *at;
    for (*value = 0; clf_is_digit(*next); next++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *next - '0', value))
            return false;
    if (next == *at)
        return false;
    *at = next;
    return true;
}

bool clf_scan_hex(const char **at, uint64_t *value)
{
    const char *next = *at;
    for (*value = 0; clf_is_digit(*next) || (*next >= 'a' && *next <= 'f'); next++)
        *value = *value << 4 | (uint64_t)(*next <= '9' ? *next - '0' : *next - 'a' + 10);
    if (next == *at || next - *at > 16)
        return false;
    *at = next;
    return true;
}
