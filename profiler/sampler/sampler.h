/* What the wrappers of libc's functions tell the sampler. Each does nothing unless it is on. */
#ifndef CLF_SAMPLER_SAMPLER_H
#define CLF_SAMPLER_SAMPLER_H

void clf__sampler_thread_begins(void);

/* The process may be about to end or to exec. Signal-safe, and safe after vfork. */
void clf__sampler_save(void);

#endif
