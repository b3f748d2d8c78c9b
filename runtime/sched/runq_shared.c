/* The parts of a run queue that take its lock. */
#include "sched/runq.h"

enum {
    STEAL_MAX = 32,        /* bounds how long a thief holds the lock */
    RENUMBERED_MAX = 1024, /* bounds how long the rescue of a tree takes */
};

/* `incoming` is the fiber that the caller will add, or NULL. */
static inline void lock_shared(struct clf_runq *queue, const clf_fiber *incoming)
{
    clf__lock(&queue->lock);
    CLF_VALIDATE(clf__runq_validate_shared(queue, incoming));
}

/* The two counts are of stealable fibers. */
static inline void publish_and_unlock(struct clf_runq *queue, uint32_t added, uint32_t taken)
{
    CLF_POKE(queue->stealable, CLF_PEEK(queue->stealable) + added - taken);
    CLF_POKE(queue->taken, CLF_PEEK(queue->taken) + taken);
    CLF_POKE(queue->best_ticket, clf__runq_find_best_ticket(queue));
    CLF_VALIDATE(clf__runq_validate_shared(queue, NULL));
    clf__unlock(&queue->lock);
}

void clf__runq_push_ranked(struct clf_runq *queue, clf_fiber *fiber)
{
    unsigned rank = clf__fiber_rank(fiber);
    if (rank == CLF_PRIORITY_NORMAL) {
        clf__runq_push(queue, fiber);
        clf__runq_mark_if_timed(fiber);
        return;
    }
    lock_shared(queue, NULL);
    fiber->ticket = clf__runq_draw_ticket(queue);
    clf__lanes_add(&queue->lanes, fiber, rank, CLF_BOUND);
    publish_and_unlock(queue, 0, 0);
}

/* It is bound to the thief, or two thieves could pass it back and forth without running it. So it
 * must not wait behind a fiber that might hold the thief. */
void clf__runq_push_stolen(struct clf_runq *queue, clf_fiber *fiber)
{
    fiber->queued_on = queue->number;
    if (CLF_LIKELY(clf__fiber_rank(fiber) == CLF_PRIORITY_NORMAL)) {
        clf__runq_push_urgent(queue, fiber);
        clf__runq_mark_if_timed(fiber);
    } else {
        clf__runq_push_ranked(queue, fiber);
    }
}

static inline void append_free(struct clf_runq *queue, clf_fiber *fiber, bool is_remote)
{
    unsigned rank = clf__fiber_rank(fiber);
    fiber->queued_on = queue->number;
    fiber->ticket = is_remote ? CLF_PEEK(queue->next_ticket) : clf__runq_draw_ticket(queue);
    if (CLF_LIKELY(rank == CLF_PRIORITY_NORMAL))
        clf__list_append(&queue->offered, &fiber->task.link);
    else
        clf__lanes_add(&queue->lanes, fiber, rank, CLF_FREE);
}

bool clf__runq_offer(struct clf_runq *queue, clf_fiber *fiber, enum clf_offer how)
{
    lock_shared(queue, fiber);
    bool was_empty = CLF_PEEK(queue->stealable) == 0;
    if (how == CLF_OFFER_FIFO || how == CLF_OFFER_REMOTE) {
        append_free(queue, fiber, how == CLF_OFFER_REMOTE);
    } else {
        if (how == CLF_OFFER_NEW_TREE)
            clf__trees_plant(&queue->trees);
        clf__trees_add(&queue->trees, fiber, how != CLF_OFFER_NEXT_CHILD);
    }
    publish_and_unlock(queue, 1, 0);
    return was_empty;
}

void clf__runq_deal(struct clf_runq *queue, clf_fiber *fiber)
{
    lock_shared(queue, fiber);
    fiber->queued_on = queue->number;
    fiber->ticket = CLF_PEEK(queue->next_ticket);
    clf__lanes_add(&queue->lanes, fiber, fiber->task.priority, CLF_DEALT);
    publish_and_unlock(queue, 0, 0);
}

void clf__runq_give_low_a_turn(struct clf_runq *queue)
{
    lock_shared(queue, NULL);
    queue->lanes.low_is_due = true;
    publish_and_unlock(queue, 0, 0);
}

void clf__runq_limit_quantum(struct clf_runq *queue, int64_t last_poll, int64_t now)
{
    if (CLF_PEEK(queue->best_ticket) != CLF_TICKET_NESTED ||
        !clf__trees_quantum_is_overdue(&queue->trees, last_poll, now))
        return;
    lock_shared(queue, NULL);
    /* A fiber that yields has asked for a whole quantum to go first. */
    if (!queue->first_ready || queue->offered.first || CLF_PEEK(queue->inbox) ||
        CLF_PEEK(queue->lanes.dealt) || queue->after_yield != CLF_PEEK(queue->next_ticket))
        queue->trees.quantum_left = 0;
    publish_and_unlock(queue, 0, 0);
}

/* The lock is held on entry to these three, and released. */

static clf_fiber *take_from_lane(struct clf_runq *queue, unsigned rank, enum clf_hold hold)
{
    clf_fiber *fiber = clf__lanes_remove(&queue->lanes, rank, hold);
    publish_and_unlock(queue, 0, hold == CLF_FREE);
    return fiber;
}

static inline clf_fiber *pop_normal(struct clf_runq *queue, uint64_t dealt)
{
    uint64_t ready = clf__ticket_at(queue->first_ready);
    uint64_t offered = clf__ticket_at(queue->offered.first);
    uint64_t first = offered < ready ? offered : ready;
    first = dealt < first ? dealt : first;
    struct clf_link *link = NULL;
    if (!clf__trees_are_empty(&queue->trees) && first != CLF_TICKET_URGENT)
        link = clf__trees_take(&queue->trees, first);
    if (!link && first != CLF_TICKET_NONE) {
        if (first == dealt)
            return take_from_lane(queue, CLF_PRIORITY_NORMAL, CLF_DEALT);
        if (first == offered)
            clf__list_remove(&queue->offered, link = queue->offered.first);
    }
    publish_and_unlock(queue, 0, link != NULL);
    return link || !queue->first_ready ? clf__fiber_at(link) : clf__runq_pop_ready(queue);
}

static __attribute__((noinline)) clf_fiber *pop_with_lanes(struct clf_runq *queue,
                                                           uint64_t switches)
{
    struct clf_lanes *lanes = &queue->lanes;
    uint64_t dealt = clf__ticket_at(lanes->lists[CLF_PRIORITY_NORMAL][CLF_DEALT].first);
    bool has_normal = queue->first_ready || queue->offered.first || dealt != CLF_TICKET_NONE ||
                      !clf__trees_are_empty(&queue->trees);
    unsigned rank = clf__lanes_choose(lanes, has_normal, switches);
    if (rank == CLF_PRIORITY_NORMAL)
        return pop_normal(queue, dealt);
    return take_from_lane(queue, rank, clf__lanes_oldest(lanes, rank, CLF_BOUND));
}

clf_fiber *clf__runq_pop_shared(struct clf_runq *queue, uint64_t switches)
{
    lock_shared(queue, NULL);
    if (CLF_UNLIKELY(CLF_PEEK(queue->lanes.count)))
        return pop_with_lanes(queue, switches);
    return pop_normal(queue, CLF_TICKET_NONE);
}

/* Takes one stealable fiber, the most pressing, or returns NULL. The caller holds the lock. */
static clf_fiber *take_stealable(struct clf_runq *victim)
{
    struct clf_lanes *lanes = &victim->lanes;
    if (lanes->lists[CLF_PRIORITY_HIGH][CLF_FREE].first)
        return clf__lanes_remove(lanes, CLF_PRIORITY_HIGH, CLF_FREE);
    struct clf_link *link = victim->offered.first;
    if (link)
        clf__list_remove(&victim->offered, link);
    else if (!(link = clf__trees_steal(&victim->trees)) &&
             lanes->lists[CLF_PRIORITY_LOW][CLF_FREE].first)
        return clf__lanes_remove(lanes, CLF_PRIORITY_LOW, CLF_FREE);
    return clf__fiber_at(link);
}

uint32_t clf__runq_steal(struct clf_runq *own, struct clf_runq *victim)
{
    struct clf_list more = {0};
    lock_shared(victim, NULL);
    uint32_t half = (CLF_PEEK(victim->stealable) + 1) / 2;
    clf_fiber *first = take_stealable(victim);
    uint32_t count = first != NULL;
    for (struct clf_link *link; count < half && count < STEAL_MAX && (link = victim->offered.first);
         count++) {
        clf__list_remove(&victim->offered, link);
        clf__list_append(&more, link);
    }
    publish_and_unlock(victim, 0, count);
    if (!first)
        return 0;
    clf__runq_push_stolen(own, first);
    if (more.first) {
        lock_shared(own, NULL);
        for (struct clf_link *link = more.first, *next; link; link = next) {
            next = link->next;
            append_free(own, clf__fiber_at(link), false);
        }
        publish_and_unlock(own, count - 1, 0);
    }
    return count;
}

clf_fiber *clf__runq_rescue(struct clf_runq *victim, unsigned rank)
{
    lock_shared(victim, NULL);
    enum clf_hold hold = clf__lanes_oldest(&victim->lanes, rank, CLF_DEALT);
    struct clf_link *offered = rank == CLF_PRIORITY_NORMAL ? victim->offered.first : NULL;
    if (hold != CLF_HOLDS &&
        clf__ticket_at(victim->lanes.lists[rank][hold].first) < clf__ticket_at(offered))
        return take_from_lane(victim, rank, hold);
    if (offered)
        clf__list_remove(&victim->offered, offered);
    publish_and_unlock(victim, 0, offered != NULL);
    return clf__fiber_at(offered);
}

uint32_t clf__runq_rescue_tree(struct clf_runq *own, struct clf_runq *victim)
{
    lock_shared(victim, NULL);
    struct clf_tree tree = clf__trees_uproot(&victim->trees);
    publish_and_unlock(victim, 0, tree.count);
    if (tree.count == 0)
        return 0;
    struct clf_link *link = tree.fibers.first;
    for (unsigned i = 0; link && i < RENUMBERED_MAX; i++, link = link->next)
        clf__fiber_at(link)->queued_on = own->number;
    lock_shared(own, NULL);
    clf__trees_adopt(&own->trees, tree);
    publish_and_unlock(own, tree.count, 0);
    return tree.count;
}
