/* Fits untrusted text to a terminal. Widths are in columns, of the text as it is once escaped. */
#ifndef CLF_OUTPUT_COLUMNS_H
#define CLF_OUTPUT_COLUMNS_H

#include <stddef.h>
#include <stdio.h>

/* Wider than any line. */
#define CLF_UNLIMITED_COLUMNS (1 << 30)

/* The terminal's width, or 160 if the stream is no terminal. It is at least 40. */
int clf_columns_of(FILE *stream);

/* A Chinese character takes two columns, a combining accent none, and an escaped byte four. */
int clf_width_of(const char *text);

/* How many bytes from the text's start, or from its end, fit in `room`. */
size_t clf_head_that_fits(const char *text, int room);
size_t clf_tail_that_fits(const char *text, int room);

/* Replaces as much of the middle as is needed with CLF_CUT_MARK. For the caller to free. */
char *clf_cut_middle(const char *text, int room);

/* Writes the text escaped, and a newline. The caller has written `indent` columns. Further lines
 * are indented as far, and begin after a space where there is one. */
void clf_put_wrapped(const char *text, int indent, int columns, FILE *stream);

#endif
