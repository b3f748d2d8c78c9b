/* The two ways to unwind a sample. Each fills `frames`, which has room for CLF_STACK_DEPTH_MAX. */
#ifndef CLF_UNWIND_WALKS_H
#define CLF_UNWIND_WALKS_H

#include "unwind/frame_cache.h"
#include "unwind/state.h"
#include "unwind/unwinder.h"

/* Sets the registers that the sample has, and no stack. The machine must be known. */
void clf_state_init(struct clf_state *state, const struct clf_user_sample *sample);

/* Judges the kernel's frame-pointer walk. */
void clf_follow_chain(struct clf_frame_cache *cache, const struct clf_user_sample *sample,
                      uint32_t *frames, struct clf_stack *stack);

/* Walks the copied stack by CFI. Returns false if the sample lacks the registers to start from. */
bool clf_walk_copy(struct clf_frame_cache *cache, const struct clf_user_sample *sample,
                   uint32_t *frames, struct clf_stack *stack);

#endif
