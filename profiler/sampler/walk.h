/* Unwinds the stack that a signal interrupted. */
#ifndef CLF_SAMPLER_WALK_H
#define CLF_SAMPLER_WALK_H

#include "formats/tally/tally.h"

#include <ucontext.h>

/* Once, and not in a job. Returns 0, -ELIBACC or -ENOMEM. */
int clf__walk_init(void);

/* For jobs only. Fills in the sample's stack, which lasts until the next call, and its label.
 * Returns whether it met an object for the first time. */
bool clf__walk(const ucontext_t *context, size_t depth_limit, struct clf_tally_sample *sample);

#endif
