/* A view's paths merged into a tree of functions. Node 0 is the root above all stacks, and
 * children are sorted by name. */
#ifndef CLF_PROFILE_TREE_H
#define CLF_PROFILE_TREE_H

#include "profile/view.h"

struct clf_tree_node {
    uint32_t function;
    uint32_t parent, first_child, next_sibling; /* 0 for none */
    uint32_t depth;
    struct clf_weight self, total;
    double squares; /* of the total, as in clf_path */
};

struct clf_tree {
    struct clf_tree_node *nodes; /* depth first */
    uint32_t count, deepest;
};

void clf_tree_init(struct clf_tree *tree, const struct clf_view *view);
void clf_tree_deinit(struct clf_tree *tree);

/* The next node, depth first, or 0 at the end. Unless `descend`, this one's subtree is skipped. */
uint32_t clf_tree_next(const struct clf_tree *tree, uint32_t node, bool descend);

#endif
