#include "unwind/unwinder.h"

#include "base/memory.h"
#include "unwind/walks.h"

#include <stdlib.h>

struct clf_unwinder *clf_unwinder_create(struct clf_finder *finder, struct clf_profile *profile)
{
    struct clf_unwinder *unwinder = clf_alloc(1, sizeof *unwinder);
    clf_cache_init(&unwinder->cache, finder, profile);
    return unwinder;
}

void clf_unwinder_destroy(struct clf_unwinder *unwinder)
{
    if (unwinder)
        clf_cache_deinit(&unwinder->cache);
    free(unwinder);
}

void clf_state_init(struct clf_state *state, const struct clf_user_sample *sample)
{
    const struct clf_abi *abi = clf_abi_of(sample->machine);
    struct clf_cursor values = sample->registers;
    state->known = state->missed = state->copy_address = state->vector_granule = 0;
    state->copy = clf_cursor_over(NULL, 0, 0);
    for (uint64_t mask = sample->register_mask; mask && clf_cursor_left(&values) >= 8;
         mask &= mask - 1) {
        unsigned number = abi->register_of((unsigned)__builtin_ctzll(mask));
        uint64_t value = clf_cursor_u64(&values);
        if (number == CLF_VECTOR_GRANULE)
            state->vector_granule = value;
        else if (number != CLF_NO_REGISTER)
            clf_state_set(state, number, value);
    }
}

void clf_unwinder_begin(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                        struct clf_stack *stack)
{
    struct clf_frame_cache *cache = &unwinder->cache;
    cache->machine = sample->machine;
    cache->space = sample->space;
    stack->frames = unwinder->frames;
    stack->depth = 0;
    stack->verdict = CLF_STACK_UNJUDGED;
    stack->root = CLF_ROOT_NONE;
    stack->overrun = CLF_OVERRUN_NONE;
    stack->bytes_wanted = 0;
}

void clf_unwind(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                struct clf_stack *stack)
{
    struct clf_frame_cache *cache = &unwinder->cache;
    clf_unwinder_begin(unwinder, sample, stack);
    if (sample->stack_size_asked && sample->machine &&
        clf_walk_copy(cache, sample, unwinder->frames, NULL, stack))
        return;
    if (clf_cursor_left(&sample->chain) >= 8)
        clf_follow_chain(cache, sample, unwinder->frames, stack);
}

void clf_unwinder_settle(struct clf_unwinder *unwinder)
{
    struct clf_frame_cache *cache = &unwinder->cache;
    struct clf_profile *profile = cache->profile;
    bool *is_refuted = clf_alloc(profile->frames.count, sizeof *is_refuted);
    for (uint32_t frame = 0; frame < cache->capacity; frame++)
        if (cache->roots[frame].is_candidate)
            is_refuted[frame] = !clf_cache_is_base(cache, frame);
    for (size_t i = 0; i < profile->stack_count; i++) {
        struct clf_stack *stack = &profile->stacks[i];
        if (stack->root != CLF_ROOT_BASE || !is_refuted[stack->root_frame])
            continue;
        bool is_planted = !clf_profile_frame(profile, stack->root_frame)->is_caller;
        stack->depth -= is_planted;
        stack->verdict = is_planted && stack->verdict == CLF_STACK_GAPPED
                             ? CLF_CUT_NO_FRAME_POINTERS
                             : CLF_CUT_BAD_ROOT;
        stack->root = CLF_ROOT_NONE;
    }
    free(is_refuted);
}
