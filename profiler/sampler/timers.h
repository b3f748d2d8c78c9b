/* A timer on each thread's CPU clock, which signals that thread. For jobs only. */
#ifndef CLF_SAMPLER_TIMERS_H
#define CLF_SAMPLER_TIMERS_H

#include <clearfiber/base.h>

#include <signal.h>

/* Unless new threads will announce themselves, a timer on the process's clock prompts a search for
 * them. Returns 0 or a negative errno value. */
int clf__timers_start(int signal, int64_t period, bool are_threads_announced);
void clf__timers_stop(void);

/* In the child of a fork, which inherits no timers. */
void clf__timers_forget(void);

int clf__timers_add_this_thread(void);
void clf__timers_remove_this_thread(void);

/* Notices threads that came or went unannounced, if it has not looked lately. */
void clf__timers_search(void);

/* These need no job. The second gives the periods that a signal stands for: 0 if it only prompts.
 */
bool clf__is_timer_signal(const siginfo_t *info);
uint64_t clf__periods_in(const siginfo_t *info);

#endif
