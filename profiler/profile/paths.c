#include "profile/paths.h"

#include "base/memory.h"
#include "profile/namesakes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NO_GAP UINT32_MAX
#define MERGES 0x80000000U /* on a location: consecutive frames that get it are shown as one */

enum {
    MARKED = 1, /* `gap`, FOCUSED and IGNORED have been computed */
    FOCUSED = 2,
    IGNORED = 4,
    LAID_OUT = 8, /* `first` and `count` have been computed */
};

/* The locations that a frame becomes, and the filters that it matches. It is computed when a stack
 * first has the frame. */
struct layout {
    uint32_t first, count; /* its locations, outermost first */
    uint32_t gap;
    unsigned marks;
};

struct thread_state {
    uint32_t marker;
    bool is_dropped;
};

struct builder {
    struct clf_view *view;
    struct layout *layouts;
    uint32_t *laid_out;
    size_t laid_out_count;
    uint32_t *path;
    size_t length, capacity;
    size_t *gap_seen_in; /* a stack's number plus one */
    uint32_t truncated, frameless;
    struct thread_state *threads;
    const char **defining_files;
};

char *clf_thread_title(const struct clf_thread *thread)
{
    const char *name = thread->name ? thread->name : "[unknown thread]";
    return thread->tid < 0 ? clf_format("%s", name) : clf_format("%s [%d]", name, thread->tid);
}

/* Frees `name`. Functions of one name are told apart by `object` or `file`, which may be NULL. */
static uint32_t add_distinct_location(struct clf_view *view, char *name, const char *object,
                                      const char *file, const struct clf_frame *frame)
{
    const char *key[] = {clf_intern_string(&view->names, name), object, file};
    uint32_t number = clf_intern(&view->function_keys, key, sizeof key);
    free(name);
    if (number == view->function_count) {
        view->functions =
            clf_grow(view->functions, view->function_count++, sizeof *view->functions);
        view->functions[number] = (struct clf_function){
            .name = key[0], .object = frame->object, .is_kernel = frame->is_kernel};
    }
    if (!view->functions[number].file)
        view->functions[number].file = frame->file;
    struct clf_location location = {number, frame->line, frame->file, frame->is_inlined};
    uint32_t known = view->locations.count,
             at = clf_intern(&view->locations, &location, sizeof location);
    if (at == known) {
        view->function_at = clf_grow(view->function_at, known, sizeof *view->function_at);
        view->function_at[at] = number;
    }
    return at;
}

static uint32_t add_location(struct clf_view *view, char *name, const struct clf_frame *frame)
{
    return add_distinct_location(view, name, NULL, NULL, frame);
}

static char *function_name(const struct clf_frame *frame)
{
    if (!frame->symbol && frame->object)
        return clf_format("%s+0x%" PRIx64, basename(frame->object), frame->offset);
    return clf_format("%s", frame->symbol && *frame->symbol ? frame->symbol : "[unknown]");
}

static uint32_t locate(struct clf_view *view, const struct clf_frame *frame,
                       const char *defining_file)
{
    struct clf_frame whole = {.object = frame->object, .is_kernel = frame->is_kernel};
    const char *object = frame->object ? frame->object : "[unknown]";
    enum clf_grouping by = view->options->by;
    if (by == CLF_BY_OBJECT)
        return add_location(view, clf_format("%s", object), &whole) | MERGES;
    if (clf_names_object(&view->options->filter.collapsed, frame->object))
        return add_location(view, clf_format(*object == '[' ? "%s" : "[%s]", basename(object)),
                            &whole) |
               MERGES;
    if (by == CLF_BY_FILE) {
        whole.file = frame->file;
        char *name = frame->file ? clf_format("%s", frame->file)
                                 : clf_format("[no source] %s", basename(object));
        return add_location(view, name, &whole) | MERGES;
    }
    if (by == CLF_BY_LINE && frame->file && frame->line)
        return add_location(view, clf_format("%s:%u", frame->file, frame->line), frame);
    return add_distinct_location(view, function_name(frame), frame->object, defining_file, frame);
}

static void add_marks(const struct clf_view *view, const struct clf_frame *frame,
                      struct layout *layout)
{
    const struct clf_filter *filter = &view->options->filter;
    for (uint32_t gap = 0; !frame->symbol && gap < view->profile->gap_count; gap++)
        if (view->profile->gaps[gap].object == frame->object)
            layout->gap = gap;
    if (filter->focus.count > 0 || filter->ignore.count > 0) {
        char *name = function_name(frame);
        layout->marks |= (clf_patterns_match(&filter->focus, name) ? FOCUSED : 0) |
                         (clf_patterns_match(&filter->ignore, name) ? IGNORED : 0);
        free(name);
    }
}

static struct layout *marks_of(struct builder *builder, uint32_t number)
{
    struct layout *layout = &builder->layouts[number];
    if (!(layout->marks & MARKED)) {
        const struct clf_profile *profile = builder->view->profile;
        uint32_t count;
        const uint32_t *named = clf_profile_expand(profile, &number, &count);
        *layout = (struct layout){.gap = NO_GAP, .marks = MARKED};
        for (uint32_t i = 0; i < count; i++)
            add_marks(builder->view, clf_profile_frame(profile, named[i]), layout);
    }
    return layout;
}

/* Called only for a stack that is kept, so that the view has no function without samples. */
static void lay_out(struct builder *builder, uint32_t number)
{
    const struct clf_filter *filter = &builder->view->options->filter;
    struct layout *layout = marks_of(builder, number);
    uint32_t count;
    const uint32_t *named = clf_profile_expand(builder->view->profile, &number, &count);
    layout->first = (uint32_t)builder->laid_out_count;
    layout->marks |= LAID_OUT;
    while (count-- > 0) {
        const struct clf_frame *frame = clf_profile_frame(builder->view->profile, named[count]);
        if ((frame->is_inlined && filter->without_inlines) ||
            (frame->is_kernel && filter->without_kernel) ||
            clf_names_object(&filter->hidden, frame->object))
            continue;
        builder->laid_out =
            clf_grow(builder->laid_out, builder->laid_out_count, sizeof *builder->laid_out);
        builder->laid_out[builder->laid_out_count++] =
            locate(builder->view, frame, builder->defining_files[named[count]]);
        layout->count++;
    }
}

static inline void make_room(struct builder *builder, size_t more)
{
    if (builder->length + more > builder->capacity) {
        builder->capacity = 2 * (builder->length + more);
        builder->path = clf_resize(builder->path, builder->capacity, sizeof *builder->path);
    }
}

/* Appends a synthetic frame, called `name`, or by the thread's title if that is NULL. *cache holds
 * its location plus one, or 0 the first time. */
static void append_marker(struct builder *builder, uint32_t *cache, const char *name,
                          const struct clf_thread *thread)
{
    if (*cache == 0)
        *cache = 1 + add_location(builder->view,
                                  name ? clf_format("%s", name) : clf_thread_title(thread),
                                  &(struct clf_frame){0});
    make_room(builder, 1);
    builder->path[builder->length++] = *cache - 1;
}

static void append_frames(struct builder *builder, const uint32_t *frames, uint32_t depth,
                          size_t stack, struct clf_weight weight)
{
    while (frames && depth-- > 0) {
        const struct layout *layout = &builder->layouts[frames[depth]];
        if (!(layout->marks & LAID_OUT))
            lay_out(builder, frames[depth]);
        make_room(builder, layout->count);
        uint32_t *end = builder->path + builder->length;
        for (uint32_t i = layout->first, last = i + layout->count; i < last; i++) {
            uint32_t location = builder->laid_out[i];
            if (!(location & MERGES) || end == builder->path || end[-1] != (location & ~MERGES))
                *end++ = location & ~MERGES;
        }
        builder->length = (size_t)(end - builder->path);
        if (layout->gap != NO_GAP && builder->gap_seen_in[layout->gap] != stack + 1) {
            builder->gap_seen_in[layout->gap] = stack + 1;
            clf_weight_add(&builder->view->gaps[layout->gap], weight);
        }
    }
}

static bool is_kept(struct builder *builder, const struct clf_stack *stack)
{
    const struct clf_view_options *options = builder->view->options;
    if (stack->event != options->event || builder->threads[stack->thread].is_dropped)
        return false;
    if (options->filter.focus.count == 0 && options->filter.ignore.count == 0)
        return true;
    unsigned marks = options->filter.focus.count == 0 ? FOCUSED : 0;
    for (uint32_t i = 0; i < stack->depth; i++)
        marks |= marks_of(builder, stack->frames[i])->marks;
    for (uint32_t i = 0; stack->kernel_frames && i < stack->kernel_depth; i++)
        marks |= marks_of(builder, stack->kernel_frames[i])->marks;
    return (marks & (FOCUSED | IGNORED)) == FOCUSED;
}

static void build_path(struct builder *builder, size_t number, struct clf_weight weight)
{
    const struct clf_view *view = builder->view;
    const struct clf_stack *stack = &view->profile->stacks[number];
    const struct clf_thread *thread = clf_profile_thread(view->profile, stack->thread);
    enum clf_grouping by = view->options->by;
    builder->length = 0;
    if (by == CLF_BY_THREAD || by == CLF_BY_LABEL || view->options->threads_are_roots)
        append_marker(builder, &builder->threads[stack->thread].marker,
                      by != CLF_BY_LABEL ? NULL
                      : thread->label    ? thread->label
                                         : "[no label]",
                      thread);
    if (by == CLF_BY_THREAD || by == CLF_BY_LABEL)
        return;
    if (clf_stack_is_cut(stack))
        append_marker(builder, &builder->truncated, CLF_TRUNCATED, thread);
    append_frames(builder, stack->frames, stack->depth, number, weight);
    append_frames(builder, stack->kernel_frames, stack->kernel_depth, number, weight);
    if (builder->length == 0)
        append_marker(builder, &builder->frameless, "[no frames]", thread);
}

static void add_stack(struct builder *builder, size_t number)
{
    struct clf_view *view = builder->view;
    const struct clf_stack *stack = &view->profile->stacks[number];
    struct clf_weight weight = {stack->samples,
                                view->options->counts_samples ? stack->samples : stack->period};
    if (clf_weight_is_zero(weight))
        return;
    build_path(builder, number, weight);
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

void clf_view_add_paths(struct clf_view *view)
{
    const struct clf_profile *profile = view->profile;
    struct builder builder = {
        .view = view,
        .layouts = clf_alloc(profile->frames.count, sizeof *builder.layouts),
        .laid_out = clf_alloc(1, sizeof *builder.laid_out),
        .path = clf_alloc(1, sizeof *builder.path),
        .gap_seen_in = clf_alloc(profile->gap_count, sizeof *builder.gap_seen_in),
        .threads = clf_alloc(profile->threads.count + 1, sizeof *builder.threads)};
    builder.defining_files = clf_find_defining_files(profile);
    for (uint32_t i = 0; i <= profile->threads.count; i++)
        builder.threads[i].is_dropped =
            !clf_filter_keeps_thread(&view->options->filter, clf_profile_thread(profile, i));
    for (size_t i = 0; i < profile->stack_count; i++)
        if (is_kept(&builder, &profile->stacks[i]))
            add_stack(&builder, i);
    free(builder.defining_files);
    free(builder.threads);
    free(builder.layouts);
    free(builder.laid_out);
    free(builder.path);
    free(builder.gap_seen_in);
}
