/* Names come from other people's programs, and must not control a terminal or break a format. */
#ifndef CLF_BASE_ESCAPE_H
#define CLF_BASE_ESCAPE_H

#include <stdbool.h>
#include <stdio.h>

/* Returns valid UTF-8, for the caller to free. The bytes of control characters, of bidirectional
 * overrides and of invalid sequences become \xNN. */
char *clf_escape(const char *text);

/* The same, and also the ASCII characters in `anywhere`, and at either end those in `at_ends`. */
char *clf_escape_also(const char *text, const char *anywhere, const char *at_ends);

void clf_put_escaped(const char *text, FILE *stream);

/* Returns the text with each \xNN but \x00 as its byte, for the caller to free. */
char *clf_unescape(const char *text);

/* Whether `text` is `raw`, with any of its bytes written as \xNN. So a name that was copied from
 * any output can be given back in an option. */
bool clf_is_shown_as(const char *raw, const char *text);

#endif
