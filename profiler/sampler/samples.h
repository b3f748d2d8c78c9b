/* The samples of this process, on their way to the file. For jobs only. */
#ifndef CLF_SAMPLER_SAMPLES_H
#define CLF_SAMPLER_SAMPLES_H

#include <clearfiber/base.h>

#include <ucontext.h>

/* Leaves any earlier ones alone: after a fork they may be half changed. Returns 0 or -ENOMEM. */
int clf__samples_begin(int64_t period, size_t depth);

/* Of the calling thread, as it was when interrupted. */
void clf__samples_take(const ucontext_t *context, uint64_t periods);

/* Moves them to the file; if there are none, only when `insists`. Returns 0 or a negative errno. */
int clf__samples_save(bool insists);

void clf__samples_end(void);

#endif
