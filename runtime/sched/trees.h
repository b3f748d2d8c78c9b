/* The part of a run queue that holds trees of fibers. The queue's lock guards it.
 *
 * In FIFO order, a tree would start every parent before any leaf, and need a stack for each. So the
 * children that a fiber spawns before it first waits or yields are *nested*: they start depth
 * first. A *tree* is a list of those that have yet to start, from the deepest to the oldest.
 *
 * A fiber's `depth` is 1 if it was spawned into the FIFO queue, and one more than its parent's if
 * it was nested. clf_run's first fiber has depth 0, so that its children are never nested.
 *
 * Depth first is unfair, and these rules bound how unfair:
 *
 *   - The *current* tree runs for a *quantum* of turns, which is cut short if they are long. It
 * then waits behind the other trees. A new tree becomes current at once.
 *   - Between two quanta the FIFO queue has a *round*, of at most as many turns. A fiber that
 * yields in a round does not run again in it.
 *   - Now and then a quantum begins with the tree's oldest fiber. If that one spawns, the stacks of
 *     the branch that it displaces stay in use, so the tree waits longer to do this again.
 *   - A child deeper than CLF_DEPTH_MAX joins the FIFO queue. */
#ifndef CLF_SCHED_TREES_H
#define CLF_SCHED_TREES_H

#include "base/compiler.h"
#include "sched/fiber.h"

#define CLF_TICKET_NONE (UINT64_MAX / 2) /* stands for an empty list; runq.h has the others */

enum {
    CLF_QUANTUM = 63,
    CLF_DEPTH_MAX = 64,
};

/* Zeroed, it is empty. */
struct clf_trees {
    struct clf_tree current;
    struct clf_link *last_sibling; /* in `current`: the running fiber's latest child */
    /* Each is kept in the record of its first fiber, whose unused timer links them. */
    struct clf_list waiting;

    /* Only the queue's owner uses the rest, and may do so without the lock. */
    unsigned quantum_left, round_left;
    uint64_t round_ends;      /* the ticket of the round's first yield, or 0 */
    int64_t quantum_began_by; /* 0 until a poll has seen this quantum */
    bool is_new;              /* the current tree is in its first quantum */
    bool runs_oldest;         /* the latest fiber to start was taken for its age */
};

static inline bool clf__trees_are_empty(const struct clf_trees *trees)
{
    return !trees->current.fibers.first && !trees->waiting.first;
}

/* Begins a tree, for the children of a fiber of depth 1. */
void clf__trees_plant(struct clf_trees *trees);

__attribute__((cold)) void clf__trees_age_more_slowly(struct clf_trees *trees);

/* Adds a child of the running fiber to the current tree. */
static inline void clf__trees_add(struct clf_trees *trees, clf_fiber *child, bool is_first)
{
    if (is_first && CLF_UNLIKELY(trees->runs_oldest))
        clf__trees_age_more_slowly(trees);
    clf__list_insert_after(&trees->current.fibers, is_first ? NULL : trees->last_sibling,
                           &child->task.link);
    trees->current.count++;
    trees->last_sibling = &child->task.link;
}

static inline struct clf_link *clf__tree_remove(struct clf_tree *tree, struct clf_link *link)
{
    clf__list_remove(&tree->fibers, link);
    tree->count--;
    return link;
}

struct clf_link *clf__trees_take_between_quanta(struct clf_trees *trees, uint64_t fifo_ticket);

/* The next fiber to start, or NULL if it is the FIFO queue's turn. `fifo_ticket` is that of the
 * queue's head, or CLF_TICKET_NONE. There must be a tree. */
static inline struct clf_link *clf__trees_take(struct clf_trees *trees, uint64_t fifo_ticket)
{
    struct clf_link *link = trees->current.fibers.first;
    trees->last_sibling = NULL;
    trees->runs_oldest = false;
    if (CLF_UNLIKELY(!link || trees->quantum_left == 0))
        return clf__trees_take_between_quanta(trees, fifo_ticket);
    trees->quantum_left--;
    return clf__tree_remove(&trees->current, link);
}

/* For a thief: the oldest fiber of some tree, which has the largest subtree; or NULL. */
struct clf_link *clf__trees_steal(struct clf_trees *trees);

/* Moving a whole tree to another worker, where it becomes current. The first gives an empty one if
 * there is none. */
struct clf_tree clf__trees_uproot(struct clf_trees *trees);
void clf__trees_adopt(struct clf_trees *trees, struct clf_tree tree);

/* For the owner, at each poll. Returns true if the quantum has lasted too long. */
bool clf__trees_quantum_is_overdue(struct clf_trees *trees, int64_t last_poll, int64_t now);

#endif
