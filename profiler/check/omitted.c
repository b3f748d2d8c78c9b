#include "check/omitted.h"

#include "base/memory.h"
#include "symbols/object.h"

#include <stdlib.h>
#include <string.h>

/* Finds perf's stacks by a key made of their frames' addresses. */
struct matcher {
    struct clf_profile *perfs;
    struct clf_intern keys;
    size_t *first, *next; /* a stack's number plus one: for each key, and for each stack */
    uint64_t *key;

    /* Sets of objects, each by its path as `perfs` has interned it. */
    struct clf_intern shown, omitted;
    const char *sysroot;
};

/* Writes the key of a stack's innermost frames, and returns its size. */
static size_t make_key(struct matcher *matcher, const struct clf_profile *profile,
                       const struct clf_stack *stack, uint32_t depth)
{
    uint64_t *end = matcher->key;
    *end++ = stack->kernel_depth > 0;
    for (uint32_t i = 0; i < depth; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, stack->frames[i]);
        *end++ = (uintptr_t)clf_profile_string(matcher->perfs, frame->object);
        *end++ = frame->offset;
    }
    return (size_t)(end - matcher->key) * sizeof *end;
}

static void index_stacks(struct matcher *matcher)
{
    const struct clf_profile *perfs = matcher->perfs;
    for (size_t i = 0; i < perfs->stack_count; i++) {
        const struct clf_stack *stack = &perfs->stacks[i];
        if (stack->phase != CLF_PHASE_RUNNING || stack->depth > CLF_STACK_DEPTH_MAX)
            continue;
        uint32_t key =
            clf_intern(&matcher->keys, matcher->key, make_key(matcher, perfs, stack, stack->depth));
        matcher->next[i] = matcher->first[key];
        matcher->first[key] = i + 1;
    }
}

/* Whether perf printed no frame of the object, and cannot read it. */
static bool is_omitted(struct matcher *matcher, const struct clf_frame *frame)
{
    const char *object = clf_profile_string(matcher->perfs, frame->object), *problem;
    uint32_t number;
    if (!object || strcmp(object, CLF_VDSO) == 0 ||
        clf_intern_find(&matcher->shown, &object, sizeof object, &number))
        return false;
    if (clf_intern_find(&matcher->omitted, &object, sizeof object, &number))
        return true;
    char *path = clf_format("%s%s", matcher->sysroot ? matcher->sysroot : "", object);
    struct clf_object *opened = clf_object_open(path, frame->build_id, &problem);
    bool is_unreadable = !opened;
    clf_intern(is_unreadable ? &matcher->omitted : &matcher->shown, &object, sizeof object);
    clf_object_close(opened);
    free(path);
    return is_unreadable;
}

/* Moves some of a stack's samples to one that has a further frame. */
static void extend(struct clf_profile *perfs, size_t number, const struct clf_frame *frame,
                   uint64_t samples)
{
    struct clf_stack longer = perfs->stacks[number];
    uint32_t *frames = clf_alloc(longer.depth + 1, sizeof *frames);
    for (uint32_t i = 0; i < longer.depth; i++)
        frames[i] = longer.frames[i];
    frames[longer.depth++] =
        clf_profile_add_frame(perfs, &(struct clf_frame){.object = frame->object,
                                                         .offset = frame->offset,
                                                         .is_caller = frame->is_caller});
    longer.frames = frames;
    longer.samples = samples;
    longer.verdict = CLF_STACK_UNJUDGED;
    perfs->stacks[number].samples -= samples;
    clf_profile_add_stack(perfs, &longer);
    free(frames);
}

static void restore(struct matcher *matcher, const struct clf_profile *ours,
                    const struct clf_stack *stack)
{
    uint32_t depth = 0, key;
    while (depth < stack->depth &&
           !is_omitted(matcher, clf_profile_frame(ours, stack->frames[depth])))
        depth++;
    if (depth == stack->depth || stack->phase != CLF_PHASE_RUNNING ||
        stack->verdict == CLF_CUT_NO_USER_STACK ||
        !clf_intern_find(&matcher->keys, matcher->key, make_key(matcher, ours, stack, depth), &key))
        return;
    uint64_t left = stack->samples;
    for (size_t i = matcher->first[key]; i && left; i = matcher->next[i - 1]) {
        uint64_t available = matcher->perfs->stacks[i - 1].samples;
        uint64_t moved = available < left ? available : left;
        if (moved)
            extend(matcher->perfs, i - 1, clf_profile_frame(ours, stack->frames[depth]), moved);
        left -= moved;
    }
}

void clf_restore_omitted_frames(struct clf_profile *perfs, const struct clf_profile *ours,
                                const char *sysroot)
{
    struct matcher matcher = {.perfs = perfs, .sysroot = sysroot};
    for (uint32_t i = 0; i < perfs->frames.count; i++) {
        const char *object = clf_profile_frame(perfs, i)->object;
        clf_intern(&matcher.shown, &object, sizeof object);
    }
    bool omits_any = false;
    for (uint32_t i = 0; i < ours->frames.count && !omits_any; i++)
        omits_any = !clf_profile_frame(ours, i)->is_kernel &&
                    is_omitted(&matcher, clf_profile_frame(ours, i));
    if (omits_any) {
        matcher.first = clf_alloc(perfs->stack_count, sizeof *matcher.first);
        matcher.next = clf_alloc(perfs->stack_count, sizeof *matcher.next);
        matcher.key = clf_alloc(2 * CLF_STACK_DEPTH_MAX + 1, sizeof *matcher.key);
        index_stacks(&matcher);
        for (size_t i = 0; i < ours->stack_count; i++)
            restore(&matcher, ours, &ours->stacks[i]);
    }
    free(matcher.first);
    free(matcher.next);
    free(matcher.key);
    clf_intern_deinit(&matcher.keys);
    clf_intern_deinit(&matcher.shown);
    clf_intern_deinit(&matcher.omitted);
}
