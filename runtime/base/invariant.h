/* Checks of the library's own state. They are on in a build without NDEBUG, or with
 * CLF_CHECK_INVARIANTS; otherwise they generate no code. A caller's mistakes are a different
 * matter, and are checked in every build.
 *
 * The run queue, the wait lists, the timers and the stack pool each have a *validator*, which their
 * operations call. A validator has two tiers of cost:
 *
 *   - Checks that take constant time run on every operation.
 *   - A walk of the whole structure is amortised. Walking a million fibers on every operation would
 *     take quadratic time, so a walk adds the entries that it visited to a debt, each operation
 *     pays off CLF_WALK_ALLOWANCE of them, and the next walk waits until nothing is owed.
 *
 * So while structures are small every operation walks, a structure of n entries is walked once in
 * about n / CLF_WALK_ALLOWANCE operations, and the average cost of an operation stays constant. */
#ifndef CLF_BASE_INVARIANT_H
#define CLF_BASE_INVARIANT_H

#include "base/message.h"

#include <stdbool.h>
#include <stddef.h>

#if !defined(NDEBUG) || defined(CLF_CHECK_INVARIANTS)
#define CLF_INVARIANTS_ARE_ON 1
#define CLF_VALIDATE(call) (call)
#else
#define CLF_INVARIANTS_ARE_ON 0
/* Never run, but still compiled, so that it cannot rot. */
#define CLF_VALIDATE(call) (0 ? (call) : (void)0)
#endif

/* Aborts unless `condition` holds, and quotes it. */
#define CLF_ASSERT(condition)  \
    CLF_VALIDATE((condition)   \
                     ? (void)0 \
                     : clf__fatal("%s:%d: broken invariant: %s", __FILE__, __LINE__, #condition))

/* Aborts unless `condition` holds, and says which structure has what fault. */
#define CLF_INVARIANT(condition, structure, fault)                                               \
    CLF_VALIDATE((condition) ? (void)0                                                           \
                             : clf__fatal("%s:%d: broken invariant: %s: %s", __FILE__, __LINE__, \
                                          structure, fault))

enum {
    CLF_WALK_ALLOWANCE = 16
};

/* Pays one operation's share of `debt`, and returns whether that cleared it. The caller then walks,
 * and sets `debt` to the number of entries visited. A debt is kept for each thread and kind of
 * structure, so the structures need no extra field and have one layout in every build. */
static inline bool clf__walk_is_due(size_t *debt)
{
    *debt = *debt > CLF_WALK_ALLOWANCE ? *debt - CLF_WALK_ALLOWANCE : 0;
    return *debt == 0;
}

#endif
