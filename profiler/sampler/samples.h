/* This process's samples, until they are saved to the file. Call these only in a job
 * (exclusive.h). */
#ifndef CLF_SAMPLER_SAMPLES_H
#define CLF_SAMPLER_SAMPLES_H

#include <clearfiber/base.h>

#include <ucontext.h>

/* Starts a new set of samples. It does not free any earlier set, which after a fork may be half
 * changed. Returns 0 or -ENOMEM. */
int clf__samples_begin(int64_t period, size_t depth);

/* Samples the calling thread, as it was when it was interrupted. */
void clf__samples_take(const ucontext_t *context, uint64_t periods);

/* Moves the samples to the file. If there are none, it writes only if `insists`. Returns 0 or a
 * negative errno value. */
int clf__samples_save(bool insists);

void clf__samples_end(void);

#endif
