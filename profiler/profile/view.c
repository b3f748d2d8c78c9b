#include "profile/view.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_GAP UINT32_MAX

/* A frame's locations, innermost first. Worked out once, when a stack first has it. */
struct layout {
    uint32_t first, count;
    uint32_t gap;
};

struct builder {
    struct clf_view *view;
    struct layout *layouts;
    uint32_t *laid_out;
    size_t laid_out_count;
    uint32_t *path;
    size_t length, capacity;
    size_t *gap_seen_in; /* a stack's number plus one */
};

const char *clf_stack_verdict_name(enum clf_stack_verdict verdict)
{
    static const char *const names[CLF_STACK_VERDICTS] = {
        [CLF_STACK_UNJUDGED] = "unjudged",
        [CLF_STACK_WHOLE] = "complete",
        [CLF_CUT_STACK_COPY] = "stack_copy_too_small",
        [CLF_CUT_DEPTH_LIMIT] = "depth_limit",
        [CLF_CUT_NO_FRAME_POINTERS] = "no_frame_pointers",
        [CLF_CUT_NO_CFI] = "no_cfi",
        [CLF_CUT_NO_OBJECT] = "missing_object",
        [CLF_CUT_NO_VDSO] = "missing_vdso",
        [CLF_CUT_NO_USER_STACK] = "no_user_stack",
        [CLF_CUT_BAD_ROOT] = "bad_root",
    };
    return names[verdict];
}

/* "cycles" also names "cycles:u", unless an event is called just that. */
static bool names_event(const char *name, const struct clf_event *event, bool exactly)
{
    size_t length = strlen(name);
    return strncmp(event->name, name, length) == 0 &&
           (event->name[length] == '\0' || (!exactly && strchr(":/", event->name[length])));
}

bool clf_choose_event(const struct clf_profile *profile, const char *name, uint32_t *event,
                      struct clf_error *error)
{
    for (int exactly = 1; exactly >= 0; exactly--)
        for (*event = 0; *event < profile->event_count; ++*event)
            if (name ? names_event(name, &profile->events[*event], exactly)
                     : !exactly || profile->events[*event].samples > 0)
                return true;
    if (!name)
        return clf_fail(error, "bad_input", "there are no samples%s%s",
                        profile->partial ? ": " : "", profile->partial ? profile->partial : "");
    clf_fail(error, "bad_usage", "there is no event '%.200s'; there are:", name);
    for (size_t i = 0, used; i < profile->event_count; i++) {
        used = strlen(error->message);
        snprintf(error->message + used, sizeof error->message - used, " %s",
                 profile->events[i].name);
    }
    return false;
}

static const char *name_of(struct clf_view *view, const struct clf_frame *frame)
{
    if (frame->symbol || !frame->object)
        return clf_intern_string(&view->names, frame->symbol ? frame->symbol : "[unknown]");
    char *text = clf_format("%s+0x%" PRIx64, basename(frame->object), frame->offset);
    const char *name = clf_intern_string(&view->names, text);
    free(text);
    return name;
}

/* A function is its name within its object, so its inlined copies count with it. */
static uint32_t add_location(struct clf_view *view, const struct clf_frame *frame)
{
    const char *key[] = {name_of(view, frame), frame->object};
    uint32_t number = clf_intern(&view->function_keys, key, sizeof key);
    if (number == view->function_count) {
        view->functions =
            clf_grow(view->functions, view->function_count++, sizeof *view->functions);
        view->functions[number] = (struct clf_function){
            .name = key[0], .object = frame->object, .is_kernel = frame->is_kernel};
    }
    if (!view->functions[number].file)
        view->functions[number].file = frame->file;
    struct clf_location location = {number, frame->line, frame->file, frame->is_inlined};
    return clf_intern(&view->locations, &location, sizeof location);
}

static void lay_out(struct builder *builder, uint32_t number)
{
    const struct clf_profile *profile = builder->view->profile;
    struct layout *layout = &builder->layouts[number];
    const uint32_t *named = clf_profile_expand(profile, &number, &layout->count);
    layout->first = (uint32_t)builder->laid_out_count;
    layout->gap = NO_GAP;
    for (uint32_t i = 0; i < layout->count; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, named[i]);
        builder->laid_out =
            clf_grow(builder->laid_out, builder->laid_out_count, sizeof *builder->laid_out);
        builder->laid_out[builder->laid_out_count++] = add_location(builder->view, frame);
        for (uint32_t gap = 0; !frame->symbol && gap < profile->gap_count; gap++)
            if (profile->gaps[gap].object == frame->object)
                layout->gap = gap;
    }
}

static void make_room(struct builder *builder, size_t more)
{
    if (builder->length + more > builder->capacity) {
        builder->capacity = 2 * (builder->length + more);
        builder->path = clf_resize(builder->path, builder->capacity, sizeof *builder->path);
    }
}

static void append_marker(struct builder *builder, const char *name)
{
    make_room(builder, 1);
    builder->path[builder->length++] =
        add_location(builder->view, &(struct clf_frame){.symbol = name});
}

static void append_frames(struct builder *builder, const uint32_t *frames, uint32_t depth,
                          size_t stack)
{
    const struct clf_stack *whole = &builder->view->profile->stacks[stack];
    while (frames && depth-- > 0) {
        const struct layout *layout = &builder->layouts[frames[depth]];
        if (layout->count == 0)
            lay_out(builder, frames[depth]);
        make_room(builder, layout->count);
        for (uint32_t i = layout->count; i-- > 0;)
            builder->path[builder->length++] = builder->laid_out[layout->first + i];
        if (layout->gap != NO_GAP && builder->gap_seen_in[layout->gap] != stack + 1) {
            builder->gap_seen_in[layout->gap] = stack + 1;
            clf_weight_add(&builder->view->gaps[layout->gap],
                           (struct clf_weight){whole->samples, whole->period});
        }
    }
}

static void add_stack(struct builder *builder, size_t number)
{
    struct clf_view *view = builder->view;
    const struct clf_stack *stack = &view->profile->stacks[number];
    struct clf_weight weight = {stack->samples, stack->period};
    builder->length = 0;
    if (clf_stack_is_cut(stack))
        append_marker(builder, CLF_TRUNCATED);
    append_frames(builder, stack->frames, stack->depth, number);
    append_frames(builder, stack->kernel_frames, stack->kernel_depth, number);
    if (builder->length == 0)
        append_marker(builder, "[unknown]");
    make_room(builder, 1);
    builder->path[builder->length] = stack->thread;

    uint32_t path =
        clf_intern(&view->path_keys, builder->path, (builder->length + 1) * sizeof *builder->path);
    if (path == view->path_count) {
        view->paths = clf_grow(view->paths, view->path_count++, sizeof *view->paths);
        view->paths[path] = (struct clf_path){.locations = view->path_keys.entries[path].key,
                                              .depth = (uint32_t)builder->length,
                                              .thread = stack->thread};
    }
    clf_weight_add(&view->paths[path].weight, weight);
    clf_weight_add(&view->total, weight);
    clf_weight_add(&view->by_verdict[stack->verdict], weight);
    if (stack->verdict == CLF_CUT_STACK_COPY && stack->bytes_wanted > view->bytes_wanted)
        view->bytes_wanted = stack->bytes_wanted;
}

static void sum_functions(struct clf_view *view)
{
    uint32_t *seen_in =
        clf_alloc(view->function_count, sizeof *seen_in); /* a path's number plus one */
    for (uint32_t number = 0; number < view->path_count; number++) {
        const struct clf_path *path = &view->paths[number];
        uint32_t function = 0;
        for (uint32_t i = 0; i < path->depth; i++) {
            function = clf_view_location(view, path->locations[i])->function;
            if (seen_in[function] != number + 1)
                clf_weight_add(&view->functions[function].total, path->weight);
            seen_in[function] = number + 1;
        }
        clf_weight_add(&view->functions[function].self, path->weight);
    }
    free(seen_in);
}

void clf_view_init(struct clf_view *view, const struct clf_profile *profile,
                   const struct clf_view_options *options)
{
    *view = (struct clf_view){.profile = profile,
                              .event = &profile->events[options->event],
                              .gaps = clf_alloc(profile->gap_count, sizeof *view->gaps)};
    struct builder builder = {.view = view,
                              .layouts = clf_alloc(profile->frames.count, sizeof *builder.layouts),
                              .gap_seen_in =
                                  clf_alloc(profile->gap_count, sizeof *builder.gap_seen_in)};
    for (size_t i = 0; i < profile->stack_count; i++)
        if (profile->stacks[i].event == options->event)
            add_stack(&builder, i);
    sum_functions(view);
    free(builder.layouts);
    free(builder.laid_out);
    free(builder.path);
    free(builder.gap_seen_in);
}

static int compare_functions(const void *left, const void *right, void *functions)
{
    const struct clf_function *a = (struct clf_function *)functions + *(const uint32_t *)left;
    const struct clf_function *b = (struct clf_function *)functions + *(const uint32_t *)right;
    if (a->self.period != b->self.period)
        return a->self.period < b->self.period ? 1 : -1;
    if (a->total.period != b->total.period)
        return a->total.period < b->total.period ? 1 : -1;
    return strcmp(a->name, b->name);
}

uint32_t *clf_view_functions_by_weight(const struct clf_view *view)
{
    uint32_t *order = clf_alloc(view->function_count, sizeof *order);
    for (uint32_t i = 0; i < view->function_count; i++)
        order[i] = i;
    qsort_r(order, view->function_count, sizeof *order, compare_functions, view->functions);
    return order;
}

struct clf_weight clf_view_cut(const struct clf_view *view)
{
    struct clf_weight cut = {0};
    for (int verdict = CLF_STACK_WHOLE + 1; verdict < CLF_STACK_VERDICTS; verdict++)
        clf_weight_add(&cut, view->by_verdict[verdict]);
    return cut;
}

void clf_view_deinit(struct clf_view *view)
{
    free(view->gaps);
    free(view->functions);
    free(view->paths);
    clf_intern_deinit(&view->names);
    clf_intern_deinit(&view->function_keys);
    clf_intern_deinit(&view->locations);
    clf_intern_deinit(&view->path_keys);
}
