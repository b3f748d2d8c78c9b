#include "profile/profile.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

const char *clf_mode_name(enum clf_mode mode)
{
    return mode == CLF_MODE_FP ? "fp" : "dwarf";
}

uint32_t clf_profile_add_frame(struct clf_profile *profile, const struct clf_frame *frame)
{
    struct clf_frame key;
    memset(&key, 0, sizeof key); /* the padding is hashed too */
    if (frame->object)
        key.object = clf_intern_string(&profile->strings, frame->object);
    if (frame->symbol)
        key.symbol = clf_intern_string(&profile->strings, frame->symbol);
    key.offset = frame->offset;
    key.is_caller = frame->is_caller;
    return clf_intern(&profile->frames, &key, sizeof key);
}

void clf_profile_add_stack(struct clf_profile *profile, const struct clf_stack *stack)
{
    const uint32_t traits[] = {stack->kernel_depth, stack->phase, stack->overrun};
    size_t frames_size = stack->depth * sizeof *stack->frames;
    char *key = clf_alloc(1, frames_size + sizeof traits);
    if (frames_size)
        memcpy(key, stack->frames, frames_size);
    memcpy(key + frames_size, traits, sizeof traits);
    uint32_t number = clf_intern(&profile->stack_keys, key, frames_size + sizeof traits);
    free(key);

    if (number == profile->stack_count) {
        profile->stacks = clf_grow(profile->stacks, profile->stack_count++, sizeof *stack);
        profile->stacks[number] = *stack;
        profile->stacks[number].frames = profile->stack_keys.entries[number].key;
        return;
    }
    struct clf_stack *known = &profile->stacks[number];
    known->samples += stack->samples;
    if (known->bytes_wanted < stack->bytes_wanted)
        known->bytes_wanted = stack->bytes_wanted;
}

void clf_profile_add_build_id(struct clf_profile *profile, const char *object, const char *hex)
{
    profile->build_ids =
        clf_grow(profile->build_ids, profile->build_id_count, sizeof *profile->build_ids);
    struct clf_build_id *id = &profile->build_ids[profile->build_id_count++];
    id->object = clf_intern_string(&profile->strings, object);
    id->hex = clf_intern_string(&profile->strings, hex);
}

const struct clf_frame *clf_profile_frame(const struct clf_profile *profile, uint32_t number)
{
    return profile->frames.entries[number].key;
}

const char *clf_profile_build_id(const struct clf_profile *profile, const char *object)
{
    for (size_t i = 0; i < profile->build_id_count; i++)
        if (strcmp(profile->build_ids[i].object, object) == 0)
            return profile->build_ids[i].hex;
    return NULL;
}

void clf_profile_deinit(struct clf_profile *profile)
{
    free(profile->build_ids);
    free(profile->stacks);
    clf_intern_deinit(&profile->strings);
    clf_intern_deinit(&profile->frames);
    clf_intern_deinit(&profile->stack_keys);
    *profile = (struct clf_profile){0};
}
