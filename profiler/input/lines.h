/* The lines of a text input, ended by LF, CRLF or CR, without byte-order marks or trailing blanks.
 * Memory use grows with the longest line, not with the input. */
#ifndef CLF_INPUT_LINES_H
#define CLF_INPUT_LINES_H

#include "input/reading.h"

#define CLF_LINE_MAX ((size_t)64 << 20)

struct clf_lines {
    char *text; /* ends in a NUL; the caller may change it, until the next line */
    size_t length;
    uint64_t number;
    bool is_unended; /* this is the last line and has no newline, so it may be incomplete */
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

/* Copies an input's head, without a byte-order mark, and adds a NUL that *size does not count.
 * For the caller to free. */
char *clf_head_as_text(struct clf_cursor head, size_t *size);

/* Takes the next line of such a copy, in place and without trailing blanks. Returns NULL at the
 * end; *rest is NULL after the last line. */
char *clf_next_head_line(char **rest);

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

/* These advance *at past a number. If there is none, or it overflows, they return false and leave
 * *at where it was. */
bool clf_scan_decimal(const char **at, uint64_t *value);
bool clf_scan_hex(const char **at, uint64_t *value);

#endif
