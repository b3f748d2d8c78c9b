#include "sched/trees.h"

#define QUANTUM_NS (500 * CLF_MICROSECOND)

enum {
    /* In quanta, how long a tree waits to run its oldest fiber, after one that spawned. */
    AGEING_INTERVAL_FIRST = 16,
    AGEING_INTERVAL_MAX = 1024,
    AGEING_INTERVAL_GROWTH = 4,
};

static clf_fiber *keeper_at(struct clf_link *link)
{
    return CLF_CONTAINER(link, clf_fiber, timer.link);
}

static void suspend(struct clf_trees *trees)
{
    clf_fiber *keeper = clf__fiber_at(trees->current.fibers.first);
    keeper->tree = trees->current;
    clf__list_append(&trees->waiting, &keeper->timer.link);
    trees->current = (struct clf_tree){0};
    trees->last_sibling = NULL;
}

static void begin_quantum(struct clf_trees *trees, bool is_new)
{
    trees->quantum_left = CLF_QUANTUM;
    trees->quantum_began_by = 0;
    trees->is_new = is_new;
    trees->runs_oldest = false;
}

static void begin_round(struct clf_trees *trees)
{
    trees->round_left = CLF_QUANTUM;
    trees->round_ends = 0;
}

void clf__trees_plant(struct clf_trees *trees)
{
    if (CLF_UNLIKELY(trees->current.fibers.first))
        suspend(trees);
    trees->current.ageing_in = trees->current.ageing_interval = 0;
    begin_quantum(trees, true);
}

void clf__trees_age_more_slowly(struct clf_trees *trees)
{
    unsigned grown = trees->current.ageing_interval * AGEING_INTERVAL_GROWTH;
    trees->current.ageing_interval =
        (uint16_t)(grown == 0                    ? AGEING_INTERVAL_FIRST
                   : grown < AGEING_INTERVAL_MAX ? grown
                                                 : AGEING_INTERVAL_MAX);
    trees->current.ageing_in = trees->current.ageing_interval;
    trees->runs_oldest = false;
}

static struct clf_link *resume_next_tree(struct clf_trees *trees)
{
    CLF_ASSERT(trees->waiting.first);
    const clf_fiber *keeper = keeper_at(trees->waiting.first);
    clf__list_remove(&trees->waiting, trees->waiting.first);
    trees->current = keeper->tree;
    begin_quantum(trees, false);
    begin_round(trees);
    if (trees->current.ageing_in > 0)
        trees->current.ageing_in--;
    else /* siblings keep their order, while nothing is ahead of them */
        trees->runs_oldest = clf__fiber_at(trees->current.fibers.last)->spawner != keeper->spawner;
    struct clf_link *link =
        trees->runs_oldest ? trees->current.fibers.last : trees->current.fibers.first;
    trees->quantum_left--;
    return clf__tree_remove(&trees->current, link);
}

struct clf_link *clf__trees_take_between_quanta(struct clf_trees *trees, uint64_t fifo_ticket)
{
    if (trees->current.fibers.first) {
        /* A new tree that has not finished ends the round. Otherwise trees could begin much faster
         * than they end. */
        if (trees->is_new && trees->waiting.first)
            trees->round_left = 0;
        else
            begin_round(trees);
        suspend(trees);
    }
    if (trees->round_left == 0 ||
        fifo_ticket >= (trees->round_ends ? trees->round_ends : CLF_TICKET_NONE))
        return resume_next_tree(trees);
    trees->round_left--;
    return NULL;
}

struct clf_link *clf__trees_steal(struct clf_trees *trees)
{
    clf_fiber *keeper = trees->waiting.first ? keeper_at(trees->waiting.first) : NULL;
    struct clf_tree *tree = keeper ? &keeper->tree : &trees->current;
    struct clf_link *link = tree->fibers.last;
    if (!link)
        return NULL;
    if (trees->last_sibling == link)
        trees->last_sibling = link->previous;
    if (keeper && tree->count == 1)
        clf__list_remove(&trees->waiting, &keeper->timer.link);
    return clf__tree_remove(tree, link);
}

struct clf_tree clf__trees_uproot(struct clf_trees *trees)
{
    if (trees->current.fibers.first)
        suspend(trees);
    if (!trees->waiting.first)
        return (struct clf_tree){0};
    const clf_fiber *keeper = keeper_at(trees->waiting.first);
    clf__list_remove(&trees->waiting, trees->waiting.first);
    return keeper->tree;
}

/* It has the next turn, so that it makes progress even if it is soon taken back. */
void clf__trees_adopt(struct clf_trees *trees, struct clf_tree tree)
{
    if (trees->current.fibers.first)
        suspend(trees);
    trees->current = tree;
    trees->quantum_left = 1;
    trees->is_new = false;
}

bool clf__trees_quantum_is_overdue(struct clf_trees *trees, int64_t last_poll, int64_t now)
{
    if (trees->quantum_began_by == 0)
        trees->quantum_began_by = last_poll;
    return now - trees->quantum_began_by >= QUANTUM_NS;
}
