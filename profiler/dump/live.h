/* What /proc and ptrace tell about a live process. */
#ifndef CLF_DUMP_LIVE_H
#define CLF_DUMP_LIVE_H

#include "dump/target.h"

struct clf_thread_status {
    char state; /* as ps shows it; 'X' once the thread is gone */
    uint32_t own_tid;
    pid_t tracer;
};

struct clf_thread_status clf_thread_status(pid_t tid);

static inline bool clf_thread_has_ended(struct clf_thread_status status)
{
    return status.state == 'X' || status.state == 'Z';
}

/* Returns their count. The caller frees *tids. */
size_t clf_list_threads(pid_t pid, pid_t **tids);

/* Sets an error that explains why the kernel refused with the errno value `number`. Returns
 * false. */
bool clf_fail_to_reach(const struct clf_target *target, int number, struct clf_error *error);

/* Stops every thread of the process, fills in the target's threads, and calls `work` on another
 * thread of ours. `work` must not write to a stream, which could block while the process is
 * stopped. */
bool clf_while_paused(struct clf_target *target, void (*work)(void *context), void *context,
                      struct clf_error *error);

/* The same for one thread, while the others run on. */
bool clf_while_thread_paused(struct clf_target *target, pid_t tid, void (*work)(void *context),
                             void *context, struct clf_error *error);

/* Adds a thread to the target without stopping it. It gets an sp and a pc if it sleeps in the
 * kernel, and otherwise no registers. */
void clf_add_sleeping_thread(struct clf_target *target, pid_t tid);

/* Reads CLOCK_MONOTONIC as the process would. False if its time namespace's offset is unknown. */
bool clf_process_now(pid_t pid, int64_t *now);

#endif
