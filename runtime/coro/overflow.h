/* Reports a coroutine or fiber whose stack overflows into its guard. */
#ifndef CLF_CORO_OVERFLOW_H
#define CLF_CORO_OVERFLOW_H

/* Installs the SIGSEGV handler, in front of the program's. Call it once. */
void clf__overflow_watch_process(void);

/* Gives this thread a signal stack unless it has one. Without memory for that,
 * an overflow still ends the process, but with no report. */
void clf__overflow_watch_thread(void);

#endif
