#include "profile/diff.h"

#include "base/memory.h"
#include "profile/notes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_changes(const void *left, const void *right)
{
    const struct clf_change *a = left, *b = right;
    for (int measure = 0; measure < CLF_MEASURES; measure++) {
        double order = fabs(b->shifts[measure].points) - fabs(a->shifts[measure].points);
        if (order != 0)
            return order > 0 ? 1 : -1;
    }
    return strcmp(a->function->name, b->function->name);
}

static struct clf_shift shift_of(const struct clf_view views[CLF_SIDES], uint32_t function,
                                 int measure)
{
    struct clf_shift shift = {0};
    for (int side = 0; side < CLF_SIDES; side++) {
        const struct clf_function *own = &views[side].functions[function];
        struct clf_weight weight = measure == CLF_SELF ? own->self : own->total;
        shift.weights[side] = weight.period;
        shift.shares[side] = clf_view_percent(&views[side], weight);
    }
    shift.points = shift.shares[CLF_AFTER] - shift.shares[CLF_BEFORE];
    return shift;
}

static bool has_enough_samples(const struct clf_view *view)
{
    return view->event->counts != CLF_COUNTS_ABSENT && view->total.samples >= CLF_DIFF_SAMPLES_MIN;
}

/* The changes must still be in the order of the functions. */
static void add_noise(struct clf_diff *diff)
{
    struct clf_noise noise;
    clf_noise_init(&noise, diff->matching.views);
    diff->visible_in_any = noise.visible_in_any;
    diff->visible_in_new = noise.visible_in_new;
    diff->drift = noise.drift;
    for (uint32_t i = 0; i < diff->count; i++) {
        for (int measure = 0; measure < CLF_MEASURES; measure++) {
            struct clf_shift *shift = &diff->changes[i].shifts[measure];
            shift->uncertainty = noise.of[i][measure];
            shift->is_beyond_noise = fabs(shift->points) > shift->uncertainty.noise + CLF_ROUNDING;
        }
    }
    clf_noise_deinit(&noise);
}

void clf_diff_init(struct clf_diff *diff, const struct clf_view *before,
                   const struct clf_view *after)
{
    *diff =
        (struct clf_diff){.has_one_unit = strcmp(before->unit, after->unit) == 0,
                          .knows_noise = has_enough_samples(before) && has_enough_samples(after)};
    clf_matching_init(&diff->matching, (const struct clf_view *const[]){before, after});
    const struct clf_view *views = diff->matching.views;
    diff->count = views[CLF_AFTER].function_count;
    diff->changes = clf_alloc(diff->count, sizeof *diff->changes);
    for (uint32_t i = 0; i < diff->count; i++)
        diff->changes[i] =
            (struct clf_change){&views[CLF_AFTER].functions[i],
                                {shift_of(views, i, CLF_SELF), shift_of(views, i, CLF_TOTAL)}};
    if (diff->knows_noise)
        add_noise(diff);
    qsort(diff->changes, diff->count, sizeof *diff->changes, compare_changes);
}

void clf_diff_deinit(struct clf_diff *diff)
{
    clf_matching_deinit(&diff->matching);
    free(diff->changes);
}

/* Numbers the stacks of both trees alike, from 1, and returns the count with the root. Both trees
 * list their stacks in the order of the names, so one walk down both pairs them. */
static uint32_t pair_nodes(const struct clf_view views[CLF_SIDES],
                           const struct clf_tree trees[CLF_SIDES], uint32_t *stack_of[CLF_SIDES])
{
    uint32_t count = 1, old = trees[CLF_BEFORE].nodes[0].first_child,
             new = trees[CLF_AFTER].nodes[0].first_child;
    for (; old || new; count++) {
        const struct clf_tree_node *a = &trees[CLF_BEFORE].nodes[old],
                                   *b = &trees[CLF_AFTER].nodes[new];
        int order = a->depth != b->depth ? (a->depth > b->depth ? -1 : 1)
                                         : strcmp(views[CLF_BEFORE].functions[a->function].name,
                                                  views[CLF_AFTER].functions[b->function].name);
        if (order <= 0) {
            stack_of[CLF_BEFORE][old] = count;
            old = clf_tree_next(&trees[CLF_BEFORE], old, true);
        }
        if (order >= 0) {
            stack_of[CLF_AFTER][new] = count;
            new = clf_tree_next(&trees[CLF_AFTER], new, true);
        }
    }
    return count;
}

void clf_diff_trees(const struct clf_diff *diff, const struct clf_tree trees[CLF_SIDES],
                    struct clf_frame_change *changes[CLF_SIDES])
{
    const struct clf_view *views = diff->matching.views;
    uint32_t *stack_of[CLF_SIDES];
    for (int side = 0; side < CLF_SIDES; side++)
        stack_of[side] = clf_alloc(trees[side].count, sizeof *stack_of[side]);
    uint32_t count = pair_nodes(views, trees, stack_of);
    struct clf_frame_share *stacks = clf_alloc(count, sizeof *stacks);
    for (int side = 0; side < CLF_SIDES; side++) {
        for (uint32_t i = 0; i < trees[side].count; i++) {
            const struct clf_tree_node *node = &trees[side].nodes[i];
            struct clf_frame_share *own = &stacks[stack_of[side][i]];
            own->period[side] = (double)node->total.period;
            own->squares[side] = node->squares;
        }
    }
    for (int side = 0; side < CLF_SIDES; side++) {
        for (uint32_t i = 0; i < trees[side].count; i++) {
            struct clf_frame_share *own = &stacks[stack_of[side][i]];
            const double *callers = stacks[stack_of[side][trees[side].nodes[i].parent]].period;
            own->repeats_caller = own->period[CLF_BEFORE] == callers[CLF_BEFORE] &&
                                  own->period[CLF_AFTER] == callers[CLF_AFTER];
        }
    }
    if (diff->knows_noise)
        clf_noise_of_frames(views, diff->drift, stacks, count);
    for (int side = 0; side < CLF_SIDES; side++) {
        changes[side] = clf_alloc(trees[side].count, sizeof *changes[side]);
        for (uint32_t i = 1; i < trees[side].count; i++) {
            const struct clf_frame_share *own = &stacks[stack_of[side][i]];
            changes[side][i] = (struct clf_frame_change){
                100 * own->period[CLF_AFTER] / stacks->period[CLF_AFTER] -
                    100 * own->period[CLF_BEFORE] / stacks->period[CLF_BEFORE],
                own->noise};
        }
        free(stack_of[side]);
    }
    free(stacks);
}
