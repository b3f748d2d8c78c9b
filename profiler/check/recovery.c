#include "check/recovery.h"

#include "base/memory.h"
#include "check/diagnose.h"
#include "check/omitted.h"
#include "input/reader.h"
#include "symbols/runtime.h"

#include <stdio.h>
#include <stdlib.h>

/* Returns a flag for each event, for the caller to free. */
static bool *events_with_call_graphs(const struct clf_profile *ours)
{
    bool *flags = clf_alloc(ours->event_count + 1, sizeof *flags);
    for (size_t i = 0; i < ours->stack_count; i++) {
        const struct clf_stack *stack = &ours->stacks[i];
        flags[stack->event] |= stack->verdict != CLF_STACK_UNJUDGED || stack->depth > 1;
    }
    return flags;
}

static void tally(struct clf_recovery *recovery, const struct clf_stack *stack)
{
    if (!clf_stack_is_judged(stack))
        return;
    recovery->samples += stack->samples;
    recovery->by_verdict[stack->verdict] += stack->samples;
    if (stack->verdict == CLF_STACK_WHOLE || stack->verdict == CLF_STACK_GAPPED)
        recovery->complete += stack->samples;
}

/* The last frame is left out, since it may be a fiber's label. */
static bool has_generated_code(const struct clf_profile *ours, const struct clf_stack *stack)
{
    for (uint32_t i = 0; ours->jits.count && i + 1 < stack->depth; i++) {
        const char *object = clf_profile_frame(ours, stack->frames[i])->object;
        if (object && clf_jit_pid(object))
            return true;
    }
    return false;
}

/* Generated code counts as a gap only because it has no CFI to show its frame record, and Go omits
 * the record of small leaves alone. So neither calls for a remedy. */
static void name_gapped_leaf(const struct clf_reading *reading, struct clf_recovery *recovery)
{
    const struct clf_profile *ours = reading->profile;
    uint64_t *samples = clf_alloc(ours->frames.count, sizeof *samples), gapped = 0;
    uint32_t leaf = 0, count;
    for (const struct clf_stack *s = ours->stacks; s < ours->stacks + ours->stack_count; s++) {
        if (s->verdict != CLF_STACK_GAPPED || !clf_stack_is_judged(s) ||
            has_generated_code(ours, s))
            continue;
        gapped += s->samples;
        if ((samples[*s->frames] += s->samples) > samples[leaf])
            leaf = *s->frames;
    }
    free(samples);
    if (2 * gapped <= recovery->samples)
        return;
    if (!recovery->is_judged) /* otherwise it is symbolized already */
        clf_symbolize(reading->finder, true);
    const uint32_t *named = clf_profile_expand(ours, &leaf, &count);
    const struct clf_frame *frame = clf_profile_frame(ours, named[count - 1]);
    recovery->gapped_runtime = clf_object_runtime(
        frame->object ? clf_finder_object(reading->finder, frame->object, frame->build_id) : NULL);
    if (recovery->gapped_runtime != CLF_RUNTIME_GO)
        snprintf(recovery->gapped_leaf, sizeof recovery->gapped_leaf, "%.200s in %.300s",
                 frame->symbol ? frame->symbol : "nameless code",
                 frame->object ? frame->object : "[unknown]");
}

/* The check wants frames as perf prints them: an address with its function's name. */
static void copy_stack(const struct clf_profile *ours, struct clf_stack stack,
                       struct clf_profile *view)
{
    uint32_t *frames = clf_alloc(stack.depth, sizeof *frames), count;
    for (uint32_t i = 0; i < stack.depth; i++) {
        struct clf_frame frame = *clf_profile_frame(ours, stack.frames[i]);
        const uint32_t *named = clf_profile_expand(ours, &stack.frames[i], &count);
        frame.symbol = clf_profile_frame(ours, named[count - 1])->symbol;
        if (frame.build_id && frame.object && !clf_profile_build_id(view, frame.object))
            clf_profile_add_build_id(view, frame.object, frame.build_id);
        frames[i] = clf_profile_add_frame(view, &frame);
    }
    stack.frames = frames;
    stack.kernel_frames = NULL;
    stack.event = stack.thread = 0;
    clf_profile_add_stack(view, &stack);
    free(frames);
}

static bool prepare_view(const struct clf_reading *reading, const char *name,
                         struct clf_profile *view, struct clf_error *error)
{
    const struct clf_profile *ours = reading->profile;
    if (ours->partial)
        return clf_fail(error, "bad_input", "%s is incomplete: %s", name, ours->partial);
    if (ours->max_depth == 0)
        return clf_fail(error, "bad_input",
                        "the recording has no call graphs; record with `perf record -g` or "
                        "`--call-graph dwarf`");
    clf_symbolize(reading->finder, true);
    view->mode = ours->mode;
    view->copy_size = ours->copy_size;
    view->max_depth = ours->mode == CLF_MODE_FP ? ours->max_depth : CLF_STACK_DEPTH_MAX;
    view->lost = ours->lost;
    return true;
}

bool clf_recover(const char *path, const char *name, const struct clf_search *search,
                 struct clf_recovery *recovery, struct clf_profile *judged, struct clf_error *error)
{
    struct clf_profile ours = {0}, *view = judged->is_unwound_by_perf ? NULL : judged;
    struct clf_reading reading = {.profile = &ours, .finder = clf_finder_create(search, &ours)};
    *recovery = (struct clf_recovery){.is_judged = view != NULL};
    recovery->is_known = clf_read_input(path, reading, false, error) &&
                         (!view || prepare_view(&reading, name, view, error));
    recovery->lost = ours.lost;
    recovery->is_recorders = ours.is_unwound_by_recorder;
    bool *wanted = events_with_call_graphs(&ours);
    for (size_t i = 0; recovery->is_known && i < ours.stack_count; i++) {
        if (!wanted[ours.stacks[i].event])
            continue;
        tally(recovery, &ours.stacks[i]);
        if (view)
            copy_stack(&ours, ours.stacks[i], view);
    }
    if (!view && judged->mode == CLF_MODE_DWARF)
        clf_restore_omitted_frames(judged, &ours, search->sysroot);
    if (ours.mode == CLF_MODE_FP && 2 * recovery->by_verdict[CLF_STACK_GAPPED] > recovery->samples)
        name_gapped_leaf(&reading, recovery);
    if (!clf_finder_is_intact(reading.finder, error))
        *recovery = (struct clf_recovery){.is_judged = view != NULL, .lost = ours.lost};
    free(wanted);
    recovery->jits = ours.jits;
    ours.jits = (struct clf_jits){0};
    clf_finder_destroy(reading.finder);
    clf_profile_deinit(&ours);
    return recovery->is_known;
}
