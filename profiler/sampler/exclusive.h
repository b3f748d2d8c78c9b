/* All of the sampler's work is done in *jobs*. A job is a function that runs under one global lock,
 * with signals blocked, on a stack of the sampler's own. So a job is never interrupted by a sample,
 * and takes no room on the caller's stack.
 *
 * A job must be signal-safe, and must not pass a cancellation point. It then never waits for
 * anything that an interrupted thread can hold, which is why a signal handler may safely wait for
 * the lock. */
#ifndef CLF_SAMPLER_EXCLUSIVE_H
#define CLF_SAMPLER_EXCLUSIVE_H

#include <stdbool.h>

typedef int clf_job(void *argument);

/* Call it once before the first job, and again in the child of a fork. Returns 0 or -ENOMEM. */
int clf__exclusive_init(void);

/* Runs a job, and returns its result. It is signal-safe, and keeps errno. */
int clf__exclusively(clf_job *job, void *argument);

/* Whether the caller is running as part of a job. */
bool clf__is_in_job(void);

#endif
