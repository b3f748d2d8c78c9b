#include "unwind/unwinder.h"

#include "base/memory.h"

#include <stdlib.h>

struct clf_unwinder {
    struct clf_profile *profile;
    uint32_t frames[CLF_STACK_DEPTH_MAX];
};

struct clf_unwinder *clf_unwinder_create(struct clf_finder *finder, struct clf_profile *profile)
{
    (void)finder;
    struct clf_unwinder *unwinder = clf_alloc(1, sizeof *unwinder);
    unwinder->profile = profile;
    return unwinder;
}

void clf_unwinder_destroy(struct clf_unwinder *unwinder)
{
    free(unwinder);
}

void clf_unwind(struct clf_unwinder *unwinder, const struct clf_user_sample *sample,
                struct clf_stack *stack)
{
    stack->frames = unwinder->frames;
    stack->depth = 0;
    stack->verdict = CLF_STACK_UNJUDGED;
    for (struct clf_cursor chain = sample->chain; clf_cursor_left(&chain) >= 8; stack->depth++) {
        struct clf_frame frame = {.offset = clf_cursor_u64(&chain) - (stack->depth > 0),
                                  .is_caller = stack->depth > 0};
        const struct clf_mapping *mapping = clf_space_find(sample->space, frame.offset);
        if (mapping) {
            frame.object = mapping->path;
            frame.build_id = mapping->build_id;
            frame.offset += mapping->offset - mapping->start;
        }
        unwinder->frames[stack->depth] = clf_profile_add_frame(unwinder->profile, &frame);
    }
}
