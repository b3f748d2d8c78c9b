/* Turns the signals that would end this process into requests to stop, so that a recording can
 * be finished and temporary files removed. */
#ifndef CLF_RECORD_STOP_SIGNALS_H
#define CLF_RECORD_STOP_SIGNALS_H

#include <stdbool.h>

/* Catches SIGINT, SIGTERM, SIGPIPE and, unless it is ignored as under nohup, SIGHUP. */
void clf_catch_signals(void);

/* Returns the latest signal caught since the last call, or 0. */
int clf_take_signal(void);

/* Whether that signal was a Ctrl-C, which the terminal sends to our children too. */
bool clf_signal_was_typed(void);

#endif
