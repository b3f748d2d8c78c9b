/* The remedy for the stacks that libclearfiber-context would mend. */
#ifndef CLF_CHECK_CONTEXT_REMEDY_H
#define CLF_CHECK_CONTEXT_REMEDY_H

#include "check/check.h"

/* If Boost.Context or glibc's ucontext is at fault, returns advice for the caller to free.
 * Otherwise NULL. */
char *clf_context_remedy(const struct clf_diagnosis *diagnosis);

/* Whether some loss that counts has preloading as its remedy. */
bool clf_advises_preloading(const struct clf_result *result);

#endif
