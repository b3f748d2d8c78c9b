/* The two ways to unwind a sample. Each fills `frames`, which has room for CLF_STACK_DEPTH_MAX. */
#ifndef CLF_UNWIND_WALKS_H
#define CLF_UNWIND_WALKS_H

#include "unwind/frame_cache.h"
#include "unwind/state.h"
#include "unwind/unwinder.h"

struct clf_unwinder {
    struct clf_frame_cache cache;
    uint32_t frames[CLF_STACK_DEPTH_MAX];
};

/* What a walk of the copy leaves for a caller that will store its result, or take it further. */
struct clf_trail {
    uint64_t *addresses; /* the caller's array, which gets each frame's address in the process */
    uint64_t fp;         /* in the last frame */
    bool knows_fp;
    bool has_guessed; /* some step may have skipped a caller */
};

/* Turns the cache to the sample's process, and empties the stack. */
void clf_unwinder_begin(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                        struct clf_stack *stack);

/* Sets the registers that the sample has, and no stack. The machine must be known. */
void clf_state_init(struct clf_state *state, const struct clf_user_sample *sample);

/* Judges the kernel's frame-pointer walk. */
void clf_follow_chain(struct clf_frame_cache *cache, const struct clf_user_sample *sample,
                      uint32_t *frames, struct clf_stack *stack);

/* Walks the copied stack by CFI. Returns false if the sample lacks the registers to start from.
 * `trail` may be NULL. */
bool clf_walk_copy(struct clf_frame_cache *cache, const struct clf_user_sample *sample,
                   uint32_t *frames, struct clf_trail *trail, struct clf_stack *stack);

#endif
