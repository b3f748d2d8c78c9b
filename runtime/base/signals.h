/* Signals and signal masks, for the library's own threads and handlers. */
#ifndef CLF_BASE_SIGNALS_H
#define CLF_BASE_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Whether the kernel sends this signal to a thread for an instruction that it has just executed. If
 * the signal is blocked then, the process dies without running its handler. */
bool clf__is_fault_signal(int signal);

/* Fills `set` with every signal but those of faults. */
void clf__fill_with_asynchronous_signals(sigset_t *set);

/* Takes out of `mask` the signals that crash reports, the sampler and the watchdog depend on: those
 * of faults, SIGABRT, SIGPROF and SIGURG. */
void clf__keep_own_signals_open(sigset_t *mask);

#endif
