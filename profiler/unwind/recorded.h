/* Unwinding while recording, and reading the result back.
 *
 * Our recorder stores each stack as a call chain. Unlike the kernel's, that chain was found by CFI,
 * so it must not be judged again by the rules of frame pointers. Its verdict is stored beside it,
 * as 32 bits that are called its outcome. */
#ifndef CLF_UNWIND_RECORDED_H
#define CLF_UNWIND_RECORDED_H

#include "unwind/unwinder.h"

/* In a stored chain, the entry after this one is the address of an instruction that was
 * interrupted, and no return address. It is perf's PERF_CONTEXT_USER. */
#define CLF_CHAIN_INTERRUPTED ((uint64_t)-512)

/* As clf_unwinder_create, but with a smaller cache, since it runs for hours beside the program. */
struct clf_unwinder *clf_unwinder_create_to_store(struct clf_finder *finder,
                                                  struct clf_profile *profile);

/* As clf_unwind, for a sample that has both a copy of the stack and the kernel's chain. It fills
 * `addresses`, which has room for CLF_STACK_DEPTH_MAX, with each frame's address in the process.
 * Beyond the leaf all of those lie in code, so none is data from the stack. Returns the outcome. */
uint32_t clf_unwind_to_store(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                             struct clf_stack *stack, uint64_t *addresses);

/* The outcome for a chain that the recorder knows to be cut, for this reason. */
uint32_t clf_outcome_of_cut(enum clf_stack_verdict verdict);

/* Whether the chain ends at a fiber's root. A label may then be appended to it. */
bool clf_outcome_lacks_label(uint32_t outcome);
uint32_t clf_outcome_with_label(uint32_t outcome);

/* As clf_unwind, for a sample whose chain was stored with this outcome. */
void clf_unwind_stored(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                       uint32_t outcome, struct clf_stack *stack);

#endif
