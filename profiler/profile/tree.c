#include "profile/tree.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *left, const void *right, void *functions)
{
    const struct clf_function *all = functions;
    return strcmp(all[*(const uint32_t *)left].name, all[*(const uint32_t *)right].name);
}

/* A path of functions, each given by the rank of its name. */
struct branch {
    const uint32_t *ranks;
    uint32_t depth;
    struct clf_weight weight;
    double squares;
};

/* The paths are sorted by their functions' names. Of all earlier paths, the one just before then
 * has the longest prefix in common with a path, so building the tree needs no lookups. */
struct ordering {
    const struct clf_view *view;
    uint32_t *rank_of_location;
    uint32_t *function_of_rank;
    struct clf_intern merged; /* the branches' ranks */
    struct branch *branches;
};

static void rank_names(struct ordering *ordering)
{
    const struct clf_view *view = ordering->view;
    uint32_t *sorted = clf_alloc(view->function_count, sizeof *sorted);
    uint32_t *ranks = clf_alloc(view->function_count, sizeof *ranks);
    for (uint32_t i = 0; i < view->function_count; i++)
        sorted[i] = i;
    qsort_r(sorted, view->function_count, sizeof *sorted, compare_names, view->functions);
    for (uint32_t i = 0; i < view->function_count; i++)
        ranks[sorted[i]] = i;
    ordering->function_of_rank = sorted;
    ordering->rank_of_location = clf_alloc(view->locations.count, sizeof *ranks);
    for (uint32_t i = 0; i < view->locations.count; i++)
        ordering->rank_of_location[i] = ranks[view->function_at[i]];
    free(ranks);
}

/* Many paths differ only in their lines or threads. Merging those first leaves few to sort. */
static void merge_paths(struct ordering *ordering)
{
    const struct clf_view *view = ordering->view;
    struct clf_intern *merged = &ordering->merged;
    uint32_t *ranks = NULL, room = 0;
    for (const struct clf_path *path = view->paths; path < view->paths + view->path_count; path++) {
        if (!ranks || path->depth > room)
            ranks = clf_resize(ranks, room = 2 * path->depth, sizeof *ranks);
        for (uint32_t i = 0; i < path->depth; i++)
            ranks[i] = ordering->rank_of_location[path->locations[i]];
        uint32_t known = merged->count,
                 number = clf_intern(merged, ranks, path->depth * sizeof *ranks);
        if (number == known) {
            ordering->branches = clf_grow(ordering->branches, known, sizeof *ordering->branches);
            ordering->branches[known] =
                (struct branch){merged->entries[known].key, path->depth, {0}, 0};
        }
        clf_weight_add(&ordering->branches[number].weight, path->weight);
        ordering->branches[number].squares += path->squares;
    }
    free(ranks);
}

static uint32_t shared_depth(const struct branch *a, const struct branch *b)
{
    uint32_t depth = 0, most = a->depth < b->depth ? a->depth : b->depth;
    while (depth + 4 <= most && memcmp(a->ranks + depth, b->ranks + depth, 4 * sizeof depth) == 0)
        depth += 4;
    while (depth < most && a->ranks[depth] == b->ranks[depth])
        depth++;
    return depth;
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    uint32_t depth = shared_depth(a, b);
    if (depth == a->depth || depth == b->depth)
        return (a->depth > b->depth) - (a->depth < b->depth);
    return a->ranks[depth] < b->ranks[depth] ? -1 : 1;
}

static uint32_t add_node(struct clf_tree *tree, uint32_t parent, uint32_t previous,
                         uint32_t function)
{
    tree->nodes = clf_grow(tree->nodes, tree->count, sizeof *tree->nodes);
    uint32_t depth = tree->nodes[parent].depth + 1;
    tree->nodes[tree->count] =
        (struct clf_tree_node){.function = function, .parent = parent, .depth = depth};
    *(previous ? &tree->nodes[previous].next_sibling : &tree->nodes[parent].first_child) =
        tree->count;
    tree->deepest = depth > tree->deepest ? depth : tree->deepest;
    return tree->count++;
}

void clf_tree_init(struct clf_tree *tree, const struct clf_view *view)
{
    struct ordering ordering = {.view = view};
    rank_names(&ordering);
    merge_paths(&ordering);
    const struct branch *branches = ordering.branches;
    uint32_t count = ordering.merged.count;
    if (count > 0)
        qsort(ordering.branches, count, sizeof *branches, compare_branches);

    *tree = (struct clf_tree){.nodes = clf_alloc(1, sizeof *tree->nodes), .count = 1};
    for (uint32_t i = 0, node = 0; i < count; i++) {
        uint32_t shared = i ? shared_depth(&branches[i - 1], &branches[i]) : 0, previous = 0;
        for (; tree->nodes[node].depth > shared; node = tree->nodes[node].parent)
            previous = node;
        for (uint32_t depth = shared; depth < branches[i].depth; depth++, previous = 0)
            node =
                add_node(tree, node, previous, ordering.function_of_rank[branches[i].ranks[depth]]);
        tree->nodes[node].self = branches[i].weight;
        tree->nodes[node].squares = branches[i].squares;
    }
    for (uint32_t node = tree->count; node-- > 0;) {
        clf_weight_add(&tree->nodes[node].total, tree->nodes[node].self);
        if (node > 0) {
            struct clf_tree_node *parent = &tree->nodes[tree->nodes[node].parent];
            clf_weight_add(&parent->total, tree->nodes[node].total);
            parent->squares += tree->nodes[node].squares;
        }
    }
    free(ordering.branches);
    clf_intern_deinit(&ordering.merged);
    free(ordering.rank_of_location);
    free(ordering.function_of_rank);
}

void clf_tree_deinit(struct clf_tree *tree)
{
    free(tree->nodes);
}

uint32_t clf_tree_next(const struct clf_tree *tree, uint32_t node, bool descend)
{
    if (descend && tree->nodes[node].first_child)
        return tree->nodes[node].first_child;
    while (node && !tree->nodes[node].next_sibling)
        node = tree->nodes[node].parent;
    return tree->nodes[node].next_sibling;
}
