/* A cache of unwind rules. A *rule* is libunwind's opaque description of how to step out of the
 * frame at an address. libunwind's own cache blocks and unblocks signals for every frame, which
 * costs far more than the step. Call these only in a job (exclusive.h). */
#ifndef CLF_SAMPLER_RULES_H
#define CLF_SAMPLER_RULES_H

#include <clearfiber/base.h>

/* Returns the cached rule, which is valid until the next call, or NULL if there is none. */
void *clf__rule_at(uintptr_t address);

/* Caches a copy of `rule`, and returns the copy; or NULL without memory. */
void *clf__rule_keep(uintptr_t address, const void *rule, size_t size);

void clf__rules_forget(void);

#endif
