/* The parts of a run queue that take no lock. */
#include "sched/runq.h"

#include "base/compiler.h"
#include "base/invariant.h"

#include <string.h>

enum {
    NEAR = 3,
    FAR = 10,         /* how many turns ahead the two prefetches run */
    LONG_QUEUE = 256, /* this many fibers' stacks no longer fit in the first-level cache */
};

void clf__runq_init(struct clf_runq *queue)
{
    /* Unoptimised, a compound literal is an aligned local, which forces a frame pointer. */
    memset(queue, 0, sizeof *queue);
    queue->after_ready = &queue->first_ready;
    atomic_init(&queue->next_ticket, CLF_TICKET_FIRST);
    atomic_init(&queue->best_ticket, CLF_TICKET_NONE);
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
        clf__runq_push_any(queue, clf__fiber_at(oldest));
    }
}

/* Each stack misses in the TLB and then in the cache. Prefetching several overlaps the misses. */
void clf__runq_plan_prefetch(struct clf_runq *queue)
{
    struct clf_link *link = queue->first_ready;
    if (!link || CLF_PEEK(queue->next_ticket) - clf__ticket_at(link) < LONG_QUEUE ||
        clf__ticket_at(link) == CLF_TICKET_URGENT) {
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

uint64_t clf__runq_length(const struct clf_runq *queue)
{
    struct clf_link *first = queue->first_ready;
    bool is_urgent = clf__ticket_at(first) == CLF_TICKET_URGENT;
    first = is_urgent ? first->next : first;
    uint64_t in_fifo =
        first ? CLF_PEEK(queue->next_ticket) - clf__ticket_at(first) : CLF_PEEK(queue->stealable);
    return is_urgent + in_fifo + CLF_PEEK(queue->lanes.by_priority[CLF_PRIORITY_HIGH]);
}
