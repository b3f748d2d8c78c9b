#include "sched/runq.h"

#include "base/compiler.h"
#include "base/invariant.h"

enum {
    STEAL_MAX = 32, /* bounds how long a thief holds the lock */
    NEAR = 3,
    FAR = 10,         /* how many turns ahead the two prefetches run */
    LONG_QUEUE = 256, /* this many fibers' stacks no longer fit in the first-level cache */
};

void clf__runq_init(struct clf_runq *queue)
{
    *queue = (struct clf_runq){.after_ready = &queue->first_ready,
                               .next_ticket = CLF_TICKET_FIRST,
                               .best_ticket = CLF_TICKET_NONE};
}

void clf__runq_send(struct clf_runq *queue, clf_fiber *fiber)
{
    struct clf_link *link = &fiber->task.link;
    link->next = CLF_PEEK(queue->inbox);
    /* Releases the fiber to the owner. Sequentially consistent, so that it is also ordered before
     * the sender checks whether the owner is asleep: see idle.c. */
    while (!atomic_compare_exchange_weak_explicit(&queue->inbox, &link->next, link,
                                                  memory_order_seq_cst, memory_order_relaxed))
        continue;
}

void clf__runq_read_inbox(struct clf_runq *queue)
{
    /* Acquire: pairs with each sender's release. */
    struct clf_link *newest = atomic_exchange_explicit(&queue->inbox, NULL, memory_order_acquire);
    CLF_VALIDATE(clf__runq_validate_inbox(newest));
    struct clf_link *oldest = NULL;
    for (struct clf_link *next; newest; oldest = newest, newest = next) {
        next = newest->next;
        newest->next = oldest;
    }
    for (struct clf_link *next; oldest; oldest = next) {
        next = oldest->next;
        clf__runq_push(queue, clf__fiber_at(oldest));
    }
}

/* Each stack misses in the TLB and then in the cache. Prefetching several overlaps the misses. */
void clf__runq_plan_prefetch(struct clf_runq *queue)
{
    struct clf_link *link = queue->first_ready;
    if (!link || CLF_PEEK(queue->next_ticket) - clf__fiber_at(link)->ticket < LONG_QUEUE ||
        clf__fiber_at(link)->ticket == CLF_TICKET_URGENT) {
        queue->far = NULL;
    } else if (!queue->far) {
        queue->far = link;
        for (unsigned i = 0; i < FAR && queue->far; i++) {
            if (i == NEAR)
                queue->near = queue->far;
            clf__runq_prefetch_coro(queue);
        }
    }
}

/* `incoming` is the fiber that the caller will add, or NULL. */
static inline void lock_stealable(struct clf_runq *queue, const clf_fiber *incoming)
{
    clf__lock(&queue->lock);
    CLF_VALIDATE(clf__runq_validate_stealable(queue, incoming));
}

static inline void publish_and_unlock(struct clf_runq *queue, uint32_t added, uint32_t taken)
{
    uint32_t stealable = CLF_PEEK(queue->stealable) + added - taken;
    CLF_POKE(queue->stealable, stealable);
    CLF_POKE(queue->taken, CLF_PEEK(queue->taken) + taken);
    CLF_POKE(queue->best_ticket, clf__runq_find_best_ticket(queue));
    CLF_VALIDATE(clf__runq_validate_stealable(queue, NULL));
    clf__unlock(&queue->lock);
}

bool clf__runq_offer(struct clf_runq *queue, clf_fiber *fiber, enum clf_offer how)
{
    struct clf_link *link = &fiber->task.link;
    lock_stealable(queue, fiber);
    bool was_empty = CLF_PEEK(queue->stealable) == 0;
    if (how == CLF_OFFER_FIFO || how == CLF_OFFER_REMOTE) {
        fiber->ticket =
            how == CLF_OFFER_FIFO ? clf__runq_draw_ticket(queue) : CLF_PEEK(queue->next_ticket);
        clf__list_append(&queue->offered, link);
    } else {
        struct clf_link *previous = how == CLF_OFFER_NEW_TREE     ? queue->nested.last
                                    : how == CLF_OFFER_NEXT_CHILD ? queue->last_sibling
                                                                  : NULL;
        clf__list_insert_after(&queue->nested, previous, link);
        queue->last_sibling = link;
        if (how == CLF_OFFER_NEW_TREE) /* the FIFO queue just had a turn: it ran the spawner */
            queue->nested_streak = 0;
    }
    publish_and_unlock(queue, 1, 0);
    return was_empty;
}

static void remove_nested(struct clf_runq *queue, struct clf_link *link)
{
    if (queue->last_sibling == link)
        queue->last_sibling = link->previous;
    clf__list_remove(&queue->nested, link);
}

clf_fiber *clf__runq_pop_stealable(struct clf_runq *queue)
{
    lock_stealable(queue, NULL);
    uint64_t ready =
        queue->first_ready ? clf__fiber_at(queue->first_ready)->ticket : CLF_TICKET_NONE;
    bool fifo_is_empty = !queue->first_ready && !queue->offered.first;
    struct clf_link *link = queue->nested.first;
    if (link && (fifo_is_empty || ++queue->nested_streak % CLF_NESTED_STREAK != 0)) {
        remove_nested(queue, link);
    } else {
        link = clf__runq_offered_ticket(queue) <= ready ? queue->offered.first : NULL;
        if (link)
            clf__list_remove(&queue->offered, link);
    }
    publish_and_unlock(queue, 0, link != NULL);
    return link || !queue->first_ready ? clf__fiber_at(link) : clf__runq_pop_ready(queue);
}

bool clf__runq_steal(struct clf_runq *own, struct clf_runq *victim)
{
    struct clf_list stolen = {0};
    uint32_t count = 0;
    lock_stealable(victim, NULL);
    uint32_t half = (CLF_PEEK(victim->stealable) + 1) / 2;
    for (struct clf_link *link; count < half && count < STEAL_MAX && (link = victim->offered.first);
         count++) {
        clf__list_remove(&victim->offered, link);
        clf__list_append(&stolen, link);
    }
    if (count == 0 && victim->nested.last) {
        struct clf_link *link = victim->nested.last;
        remove_nested(victim, link);
        clf__list_append(&stolen, link);
        count++;
    }
    publish_and_unlock(victim, 0, count);
    if (count == 0)
        return false;

    /* The first goes on `ready`, or two thieves could pass it back and forth without running it.
     * Nobody can steal it from there, so it is urgent: it must not wait behind a fiber that was
     * offered to this queue meanwhile. */
    struct clf_link *rest = stolen.first->next;
    clf__runq_push_urgent(own, clf__fiber_at(stolen.first));
    if (rest) {
        lock_stealable(own, NULL);
        for (struct clf_link *next; rest; rest = next) {
            next = rest->next;
            clf__fiber_at(rest)->ticket = clf__runq_draw_ticket(own);
            clf__list_append(&own->offered, rest);
        }
        publish_and_unlock(own, count - 1, 0);
    }
    return true;
}
