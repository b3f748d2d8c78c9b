#include "profile/paths.h"

#include "base/memory.h"
#include "profile/events.h"
#include "profile/patterns.h"
#include "profile/rows.h"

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
    uint32_t root; /* its index among the view's roots plus one, once it has ended a stack */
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
    struct clf_rows rows;
    struct clf_matcher focus, ignore;
};

static uint32_t add_function(struct clf_view *view, const struct clf_function *row)
{
    /* A line or a file is one row in every object that has it. */
    bool is_function = row->kind == CLF_ROW_FUNCTION;
    const char *key[] = {row->symbol, is_function ? row->object : NULL, row->defined_in};
    uint32_t number = clf_intern(&view->function_keys, key, sizeof key);
    if (number == view->function_count) {
        view->functions =
            clf_grow(view->functions, view->function_count++, sizeof *view->functions);
        view->functions[number] = *row;
    }
    if (!view->functions[number].file)
        view->functions[number].file = row->file;
    return number;
}

static uint32_t add_location(struct clf_view *view, struct clf_location location)
{
    uint32_t known = view->locations.count,
             at = clf_intern(&view->locations, &location, sizeof location);
    if (at == known) {
        view->function_at = clf_grow(view->function_at, known, sizeof *view->function_at);
        view->function_at[at] = location.function;
    }
    return at;
}

static uint32_t locate(struct builder *builder, uint32_t number)
{
    struct clf_view *view = builder->view;
    const struct clf_frame *frame = clf_profile_frame(view->profile, number);
    struct clf_function row = clf_row_of_frame(&builder->rows, number);
    uint32_t function = add_function(view, &row);
    if (row.kind != CLF_ROW_FUNCTION && row.kind != CLF_ROW_LINE)
        return add_location(view, (struct clf_location){.function = function, .file = row.file}) |
               MERGES;
    return add_location(
        view, (struct clf_location){function, frame->line, frame->file, frame->is_inlined});
}

static void add_marks(struct builder *builder, uint32_t number, struct layout *layout)
{
    const struct clf_profile *profile = builder->view->profile;
    const struct clf_frame *frame = clf_profile_frame(profile, number);
    for (uint32_t gap = 0; !frame->symbol && gap < profile->gap_count; gap++)
        if (profile->gaps[gap].object == frame->object)
            layout->gap = gap;
    layout->marks |= (clf_matches_frame(&builder->focus, number) ? FOCUSED : 0) |
                     (clf_matches_frame(&builder->ignore, number) ? IGNORED : 0);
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
            add_marks(builder, named[i], layout);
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
            clf_names_object(&filter->hidden, builder->rows.origins[named[count]].object))
            continue;
        builder->laid_out =
            clf_grow(builder->laid_out, builder->laid_out_count, sizeof *builder->laid_out);
        builder->laid_out[builder->laid_out_count++] = locate(builder, named[count]);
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

/* Appends a synthetic frame. *cache holds its location plus one, or 0 the first time. */
static void append_marker(struct builder *builder, uint32_t *cache, enum clf_row_kind kind,
                          const char *name)
{
    if (*cache == 0) {
        struct clf_function row = clf_marker_row(&builder->rows, name, kind);
        *cache =
            1 + add_location(builder->view,
                             (struct clf_location){.function = add_function(builder->view, &row)});
    }
    make_room(builder, 1);
    builder->path[builder->length++] = *cache - 1;
}

/* In a view by label, it is the label that is appended. */
static void append_thread(struct builder *builder, uint32_t number)
{
    const struct clf_thread *thread = clf_profile_thread(builder->view->profile, number);
    uint32_t *cache = &builder->threads[number].marker;
    if (builder->view->options->by == CLF_BY_LABEL) {
        append_marker(builder, cache, CLF_ROW_LABEL, thread->label ? thread->label : CLF_NO_LABEL);
    } else {
        char *title = *cache ? NULL : clf_thread_title(thread);
        append_marker(builder, cache, CLF_ROW_THREAD, title);
        free(title);
    }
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

static unsigned marks_of_marker(const struct builder *builder, const char *marker)
{
    return (clf_matches_marker(&builder->focus, marker) ? FOCUSED : 0) |
           (clf_matches_marker(&builder->ignore, marker) ? IGNORED : 0);
}

static bool is_kept(struct builder *builder, const struct clf_stack *stack)
{
    const struct clf_view_options *options = builder->view->options;
    if (!clf_event_has_stack(builder->view->profile, options->event, stack) ||
        builder->threads[stack->thread].is_dropped)
        return false;
    if (options->filter.focus.count == 0 && options->filter.ignore.count == 0)
        return true;
    unsigned marks = options->filter.focus.count == 0 ? FOCUSED : 0;
    if (clf_stack_is_cut(stack))
        marks |= marks_of_marker(builder, CLF_TRUNCATED);
    if (stack->depth == 0 && (!stack->kernel_frames || stack->kernel_depth == 0))
        marks |= marks_of_marker(builder, CLF_NO_FRAMES);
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
    enum clf_grouping by = view->options->by;
    builder->length = 0;
    if (by == CLF_BY_THREAD || by == CLF_BY_LABEL || view->options->threads_are_roots)
        append_thread(builder, stack->thread);
    if (by == CLF_BY_THREAD || by == CLF_BY_LABEL)
        return;
    if (clf_stack_is_cut(stack))
        append_marker(builder, &builder->truncated, CLF_ROW_MARKER, CLF_TRUNCATED);
    append_frames(builder, stack->frames, stack->depth, number, weight);
    append_frames(builder, stack->kernel_frames, stack->kernel_depth, number, weight);
    if (builder->length == 0)
        append_marker(builder, &builder->frameless, CLF_ROW_MARKER, CLF_NO_FRAMES);
}

static uint32_t find_root(struct builder *builder, uint32_t frame, enum clf_root kind)
{
    struct clf_view *view = builder->view;
    uint32_t count, number = 0;
    const uint32_t *named = clf_profile_expand(view->profile, &frame, &count);
    struct clf_function function = clf_function_of_frame(&builder->rows, named[count - 1]);
    for (const struct clf_view_root *root = view->roots; number < view->root_count; number++)
        if (root[number].name == function.symbol && root[number].object == function.object &&
            root[number].kind == kind)
            return number;
    view->roots = clf_grow(view->roots, view->root_count++, sizeof *view->roots);
    view->roots[number] =
        (struct clf_view_root){.name = function.symbol, .object = function.object, .kind = kind};
    return number;
}

static void add_to_root(struct builder *builder, const struct clf_stack *stack,
                        struct clf_weight weight)
{
    if (stack->root == CLF_ROOT_NONE)
        return;
    uint32_t frame = stack->root_frame;
    struct layout *layout = &builder->layouts[frame];
    if (!layout->root)
        layout->root = find_root(builder, frame, stack->root) + 1;
    clf_weight_add(&builder->view->roots[layout->root - 1].weight, weight);
}

static int compare_roots(const void *left, const void *right)
{
    const struct clf_view_root *a = left, *b = right;
    if (a->weight.period != b->weight.period)
        return a->weight.period > b->weight.period ? -1 : 1;
    return strcmp(a->name, b->name);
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
    if (view->path_of_stack)
        view->path_of_stack[number] = path + 1;
    clf_weight_add(&view->paths[path].weight, weight);
    view->paths[path].squares +=
        view->options->counts_samples ? (double)stack->samples : stack->squares;
    clf_weight_add(&view->total, weight);
    clf_weight_add(&view->by_verdict[stack->verdict], weight);
    add_to_root(builder, stack, weight);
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
    if (profile->logs_times)
        view->path_of_stack = clf_alloc(profile->stack_count, sizeof *view->path_of_stack);
    clf_rows_init(&builder.rows, view);
    clf_matcher_init(&builder.focus, &view->options->filter.focus, &builder.rows);
    clf_matcher_init(&builder.ignore, &view->options->filter.ignore, &builder.rows);
    for (uint32_t i = 0; i <= profile->threads.count; i++)
        builder.threads[i].is_dropped =
            !clf_filter_keeps_thread(&view->options->filter, profile, i);
    for (size_t i = 0; i < profile->stack_count; i++)
        if (is_kept(&builder, &profile->stacks[i]))
            add_stack(&builder, i);
    if (view->root_count)
        qsort(view->roots, view->root_count, sizeof *view->roots, compare_roots);
    clf_matcher_deinit(&builder.focus);
    clf_matcher_deinit(&builder.ignore);
    clf_rows_deinit(&builder.rows);
    free(builder.threads);
    free(builder.layouts);
    free(builder.laid_out);
    free(builder.path);
    free(builder.gap_seen_in);
}
