/* Remembers how to leave the frame at each address. libunwind's own cache blocks and unblocks
 * signals for every frame, which costs far more than the step. For jobs only. */
#ifndef CLF_SAMPLER_RULES_H
#define CLF_SAMPLER_RULES_H

#include <clearfiber/base.h>

/* A rule is libunwind's, and opaque. It lasts until the next call. NULL if there is none. */
void *clf__rule_at(uintptr_t address);

/* Returns the copy, or NULL without memory. */
void *clf__rule_keep(uintptr_t address, const void *rule, size_t size);

void clf__rules_forget(void);

#endif
