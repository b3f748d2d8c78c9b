#include "profile/view.h"

#include "base/escape.h"
#include "base/memory.h"
#include "profile/namesakes.h"
#include "profile/paths.h"
#include "profile/short_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *clf_stack_verdict_name(enum clf_stack_verdict verdict)
{
    static const char *const names[CLF_STACK_VERDICTS] = {
        [CLF_STACK_UNJUDGED] = "unjudged",     [CLF_STACK_GAPPED] = "may_skip_caller",
        [CLF_STACK_WHOLE] = "complete",        [CLF_CUT_STACK_COPY] = "stack_copy_too_small",
        [CLF_CUT_DEPTH_LIMIT] = "depth_limit", [CLF_CUT_NO_FRAME_POINTERS] = "no_frame_pointers",
        [CLF_CUT_NO_CFI] = "no_cfi",           [CLF_CUT_NO_OBJECT] = "missing_object",
        [CLF_CUT_NO_VDSO] = "missing_vdso",    [CLF_CUT_NO_USER_STACK] = "no_user_stack",
        [CLF_CUT_OTHER_STACK] = "other_stack", [CLF_CUT_BAD_ROOT] = "bad_root",
        [CLF_CUT_IN_THROW] = "in_throw",
    };
    return names[verdict];
}

struct clf_row_sum *clf_view_sum_rows(const struct clf_view *view, const uint32_t *row_at,
                                      uint32_t row_count)
{
    struct clf_row_sum *sums = clf_alloc(row_count, sizeof *sums);
    uint32_t *seen_in = clf_alloc(row_count, sizeof *seen_in); /* a path's number plus one */
    for (uint32_t number = 0; number < view->path_count; number++) {
        const struct clf_path *path = &view->paths[number];
        uint32_t row = 0;
        for (uint32_t i = 0; i < path->depth; i++) {
            row = row_at[path->locations[i]];
            if (seen_in[row] != number + 1)
                clf_weight_add(&sums[row].total, path->weight);
            seen_in[row] = number + 1;
        }
        clf_weight_add(&sums[row].self, path->weight);
    }
    free(seen_in);
    return sums;
}

void clf_view_sum_functions(struct clf_view *view)
{
    struct clf_row_sum *sums = clf_view_sum_rows(view, view->function_at, view->function_count);
    for (uint32_t i = 0; i < view->function_count; i++) {
        clf_weight_add(&view->functions[i].self, sums[i].self);
        clf_weight_add(&view->functions[i].total, sums[i].total);
    }
    free(sums);
}

void clf_view_shorten_names(const struct clf_view *view, struct clf_intern *strings)
{
    struct clf_name *names = clf_alloc(view->function_count, sizeof *names);
    for (uint32_t i = 0; i < view->function_count; i++) {
        const struct clf_function *function = &view->functions[i];
        names[i] =
            (struct clf_name){function->name, function->kind != CLF_ROW_FUNCTION, function->name};
    }
    if (!view->options->full_names)
        clf_shorten_names(names, view->function_count, strings);
    for (uint32_t i = 0; i < view->function_count; i++)
        view->functions[i].short_name = names[i].shortened;
    free(names);
}

void clf_view_init(struct clf_view *view, const struct clf_profile *profile,
                   const struct clf_view_options *options)
{
    *view = (struct clf_view){.profile = profile,
                              .event = &profile->events[options->event],
                              .options = options,
                              .gaps = clf_alloc(profile->gap_count, sizeof *view->gaps),
                              .paths = clf_grow(NULL, 0, sizeof *view->paths)};
    view->unit = options->counts_samples ? "samples" : view->event->unit;
    clf_view_add_paths(view);
    clf_view_sum_functions(view);
    clf_name_functions(view->functions, view->function_count, &view->names);
    clf_view_shorten_names(view, &view->names);
}

uint32_t clf_view_find_function(const struct clf_view *view, const char *name)
{
    uint32_t best = view->function_count;
    for (uint32_t i = 0; i < view->function_count; i++)
        if (clf_is_shown_as(view->functions[i].name, name))
            return i;
    for (uint32_t i = 0; i < view->function_count; i++)
        if (clf_is_shown_as(view->functions[i].short_name, name))
            return i;
    size_t length = strlen(name);
    /* A name that was cut from a short one fits fewer of those than of the full ones. */
    for (int in_full = !strstr(name, CLF_CUT_MARK); in_full < 2 && best == view->function_count;
         in_full++) {
        for (uint32_t i = 0; i < view->function_count; i++) {
            const struct clf_function *function = &view->functions[i];
            const char *own = in_full ? function->name : function->short_name;
            if ((best == view->function_count ||
                 function->total.period > view->functions[best].total.period) &&
                ((strncmp(own, name, length) == 0 && own[length] == '(') ||
                 clf_is_short_for(name, own)))
                best = i;
        }
    }
    return best;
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
    free(view->roots);
    free(view->functions);
    free(view->function_at);
    free(view->paths);
    free(view->path_of_stack);
    clf_intern_deinit(&view->names);
    clf_intern_deinit(&view->function_keys);
    clf_intern_deinit(&view->locations);
    clf_intern_deinit(&view->path_keys);
}
