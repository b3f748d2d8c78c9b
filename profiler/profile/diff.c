#include "profile/diff.h"

#include "base/memory.h"
#include "profile/notes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double points(const double shares[CLF_SIDES])
{
    return shares[CLF_AFTER] - shares[CLF_BEFORE];
}

double clf_change_growth(const struct clf_change *change)
{
    return fmax(points(change->self), points(change->total));
}

const struct clf_change *clf_diff_growth_above(const struct clf_diff *diff, double limit)
{
    const double rounding = 1e-9; /* equal shares of different totals may differ by this */
    const struct clf_change *worst = NULL;
    for (uint32_t i = 0; i < diff->count; i++)
        if (!worst || clf_change_growth(&diff->changes[i]) > clf_change_growth(worst))
            worst = &diff->changes[i];
    return worst && clf_change_growth(worst) > limit + rounding ? worst : NULL;
}

static int compare_changes(const void *left, const void *right)
{
    const struct clf_change *a = left, *b = right;
    double order = fabs(points(b->self)) - fabs(points(a->self));
    if (order == 0)
        order = fabs(points(b->total)) - fabs(points(a->total));
    return order != 0 ? (order > 0) - (order < 0) : strcmp(a->name, b->name);
}

void clf_diff_init(struct clf_diff *diff, const struct clf_view *before,
                   const struct clf_view *after)
{
    struct clf_intern names = {0};
    *diff = (struct clf_diff){.views = {before, after},
                              .changes =
                                  clf_alloc((size_t)before->function_count + after->function_count,
                                            sizeof *diff->changes)};
    for (int side = 0; side < CLF_SIDES; side++) {
        const struct clf_view *view = diff->views[side];
        for (uint32_t i = 0; i < view->function_count; i++) {
            const struct clf_function *function = &view->functions[i];
            struct clf_change *change =
                &diff->changes[clf_intern(&names, function->name, strlen(function->name))];
            change->name = function->name;
            change->self[side] = clf_view_percent(view, function->self);
            change->total[side] = clf_view_percent(view, function->total);
        }
    }
    diff->count = names.count;
    qsort(diff->changes, diff->count, sizeof *diff->changes, compare_changes);
    clf_intern_deinit(&names);
}

void clf_diff_deinit(struct clf_diff *diff)
{
    free(diff->changes);
}

/* Both trees list their stacks in the order of the names, so one walk down both pairs them. */
void clf_diff_trees(const struct clf_diff *diff, const struct clf_tree trees[CLF_SIDES],
                    double *changes[CLF_SIDES])
{
    for (int side = 0; side < CLF_SIDES; side++) {
        changes[side] = clf_alloc(trees[side].count, sizeof *changes[side]);
        for (uint32_t i = 1; i < trees[side].count; i++)
            changes[side][i] = (side == CLF_AFTER ? 1 : -1) *
                               clf_view_percent(diff->views[side], trees[side].nodes[i].total);
    }
    uint32_t old = trees[CLF_BEFORE].nodes[0].first_child,
             new = trees[CLF_AFTER].nodes[0].first_child;
    while (old && new) {
        const struct clf_tree_node *a = &trees[CLF_BEFORE].nodes[old],
                                   *b = &trees[CLF_AFTER].nodes[new];
        int order = a->depth != b->depth
                        ? (a->depth > b->depth ? -1 : 1)
                        : strcmp(diff->views[CLF_BEFORE]->functions[a->function].name,
                                 diff->views[CLF_AFTER]->functions[b->function].name);
        if (order == 0)
            changes[CLF_BEFORE][old] = changes[CLF_AFTER][new] += changes[CLF_BEFORE][old];
        if (order <= 0)
            old = clf_tree_next(&trees[CLF_BEFORE], old, order == 0);
        if (order >= 0)
            new = clf_tree_next(&trees[CLF_AFTER], new, order == 0);
    }
}
