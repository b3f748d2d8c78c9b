/* The lines of a text input, whatever ends them, without byte-order marks or trailing blanks.
 * Memory follows the longest line. */
#ifndef CLF_INPUT_LINES_H
#define CLF_INPUT_LINES_H

#include "input/reader.h"

struct clf_lines {
    char *text; /* ends in a NUL; the caller may change it, until the next line */
    size_t length;
    uint64_t number;
    bool is_unended; /* the last line, with no newline: perhaps only part of one */
    bool is_cut;     /* the input is known to have ended early */
    bool failed;

    const struct clf_reading *reading;
    struct clf_error *error;
    char *buffer;
    size_t capacity, start, end;
    size_t first_nul; /* in the buffer, or `end` */
    char newline;
    bool at_end;
};

void clf_lines_init(struct clf_lines *lines, const struct clf_reading *reading,
                    struct clf_error *error);

/* Returns false at the end, and once anything has failed. */
bool clf_lines_next(struct clf_lines *lines);

/* Fails with the input's name and the line's number before the cause. Returns false. */
bool clf_lines_fail(struct clf_lines *lines, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Marks the profile partial at the current line. */
void clf_lines_mark_cut(struct clf_lines *lines);

/* Returns whether nothing failed. */
bool clf_lines_deinit(struct clf_lines *lines);

/* The length of a UTF-8 byte-order mark at `text`, or 0. */
static inline size_t clf_mark_length(const char *text, size_t size)
{
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static inline bool clf_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static inline bool clf_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline size_t clf_count_blanks(const char *text)
{
    size_t count = 0;
    while (clf_is_blank(text[count]))
        count++;
    return count;
}

/* These pass over a number. Without one, or if it overflows, they return false and stay. */
bool clf_scan_decimal(const char **at, uint64_t *value);
bool clf_scan_hex(const char **at, uint64_t *value);

#endif
