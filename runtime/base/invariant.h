/* Assertions about the library's own state. A caller's mistakes are checked in every build. */
#ifndef CLF_BASE_INVARIANT_H
#define CLF_BASE_INVARIANT_H

#include "base/message.h"

#if !defined(NDEBUG) || defined(CLF_CHECK_INVARIANTS)
#define CLF_ASSERT(condition) \
    ((condition) ? (void)0    \
                 : clf__fatal("%s:%d: broken invariant: %s", __FILE__, __LINE__, #condition))
#else
#define CLF_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#endif
