/* Checks what a writer makes of hostile input. */
#ifndef CLF_TEST_FUZZ_WRITTEN_H
#define CLF_TEST_FUZZ_WRITTEN_H

#include "fuzz.h"

/* A stream for one writer. */
FILE *written_begin(void);

/* Closes it, and aborts unless it holds text that cannot control a terminal, in which JSON parses,
 * and no name has become markup. `format` is as for --format. */
void written_check(const char *format);

#endif
