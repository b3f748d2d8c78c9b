#ifndef CLF_TEST_INNERMOST_H
#define CLF_TEST_INNERMOST_H

#include "runtime/coro/frame.h"

/* Prints the stack as each in-process unwinder sees it, one line each, and then traps for a
 * debugger. debuggers.sh compares them all. */
void innermost(void);

#endif
