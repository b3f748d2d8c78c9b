/* Names come from other people's programs, and must stay text wherever they are shown. */
#ifndef CLF_OUTPUT_ESCAPE_H
#define CLF_OUTPUT_ESCAPE_H

#include <stdio.h>

/* Returns valid UTF-8, for the caller to free. The bytes of control characters, of bidirectional
 * overrides and of invalid sequences become \xNN. */
char *clf_escape(const char *text);

void clf_put_escaped(const char *text, FILE *stream);

#endif
