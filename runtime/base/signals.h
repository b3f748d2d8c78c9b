/* Signal masks for the library's own threads. */
#ifndef CLF_BASE_SIGNALS_H
#define CLF_BASE_SIGNALS_H

#include <signal.h>

/* Takes faults and profilers' ticks out of a mask that is meant to block everything. */
void clf__keep_own_signals_open(sigset_t *mask);

#endif
