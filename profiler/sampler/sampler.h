/* What the wrappers of libc's functions tell the sampler. Each does nothing unless it is on. */
#ifndef CLF_SAMPLER_SAMPLER_H
#define CLF_SAMPLER_SAMPLER_H

#include <signal.h>

void clf__sampler_thread_begins(void);

/* Returns a set without the sampler's signal: either `set` itself, which may be NULL, or `copy`,
 * which it fills in. Signal-safe. */
const sigset_t *clf__without_our_signal(const sigset_t *set, sigset_t *copy);

/* Saves the samples, because the process may be about to end or to exec. Signal-safe, and safe
 * after vfork. */
void clf__sampler_save(void);

#endif
