/* Unwinds the stack that a signal interrupted. */
#ifndef CLF_SAMPLER_WALK_H
#define CLF_SAMPLER_WALK_H

#include "formats/tally/tally.h"

#include <ucontext.h>

/* Loads libunwind. Call it once, and not in a job (exclusive.h). Returns 0, -ELIBACC or -ENOMEM. */
int clf__walk_init(void);

/* Fills in the sample's label and its stack, which is valid until the next call. Returns whether it
 * met an object for the first time. Call it only in a job. */
bool clf__walk(const ucontext_t *context, size_t depth_limit, struct clf_tally_sample *sample);

#endif
