/* Functions that keep every register full while they make one kind of switch. */
#ifndef CLF_PROOF_HOLD_H
#define CLF_PROOF_HOLD_H

#include <clearfiber.h>

/* Returns how many values changed. The two sides of a switch use different seeds. */
typedef unsigned holder(clf_coro *coro, clf_coro *to, uint64_t seed);

struct holders {
    holder *resume[3], *suspend[2], *transfer[2];
};

/* The second set turns on, by attribute, registers that the build does not assume. */
extern const struct holders narrow_holders, wide_holders;

/* In assembly. Calls `hold` with a pattern in each callee-saved register, and adds
 * to its result how many of those changed. */
unsigned call_with_patterns(clf_coro *coro, clf_coro *to, uint64_t seed, holder *hold);

/* In assembly. Overwrites the integer and FP registers that a call may change. */
void overwrite_scratch_registers(void);

#endif
