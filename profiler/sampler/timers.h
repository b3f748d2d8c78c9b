/* A timer on each thread's CPU clock, which signals that thread. Call these only in a job
 * (exclusive.h), unless a comment says otherwise. */
#ifndef CLF_SAMPLER_TIMERS_H
#define CLF_SAMPLER_TIMERS_H

#include <clearfiber/base.h>

#include <signal.h>

/* `are_threads_announced` says that each new thread will call clf__timers_add_this_thread. If not,
 * a timer on the process's CPU clock prompts a regular search for new threads. Returns 0 or a
 * negative errno value. */
int clf__timers_start(int signal, int64_t period, bool are_threads_announced);
void clf__timers_stop(void);

/* Forgets the timers without deleting them, for the child of a fork, which inherits none. */
void clf__timers_forget(void);

int clf__timers_add_this_thread(void);
void clf__timers_remove_this_thread(void);

/* Searches /proc for threads that began or ended unannounced, unless it has done so lately. */
void clf__timers_search(void);

/* These two may be called outside a job. The second returns how many sampling periods a signal
 * stands for, which is 0 if it only prompts a search. */
bool clf__is_timer_signal(const siginfo_t *info);
uint64_t clf__periods_in(const siginfo_t *info);

#endif
