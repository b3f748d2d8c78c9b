/* A worker's run queue. tests/runtime/sched/model checks it together with idle.c.
 *
 *     ready    fibers that only this worker may run. Its thread alone touches the list.
 *     inbox    the same, on their way from other threads.
 *     offered  fibers that any worker may steal: those not started, and migratable ones.
 *     nested   those not started whose spawner had itself only just started.
 *
 * `ready` and `offered` together are the *line*, served in the order of their tickets.
 *
 * Served in that order, a tree of fibers would start every parent before any leaf, and need a
 * stack for each. So a fiber's children, if it spawns them before it first waits or yields, are
 * *nested*: they go before the line, depth first, and so does a shallower fiber that they wake.
 * Thieves take from the other end, where the subtrees are largest. Nobody starves: the line gets
 * every CLF_NESTED_STREAK-th turn, a new tree waits for earlier ones, and past CLF_DEPTH_MAX a
 * child joins the line. A fiber's `depth` is 1 in the line, and one more than its parent's if
 * nested; clf_run's own is 0, so that its children join the line.
 *
 * The stealable lists take a lock. A lock-free deque needs a fence of the same cost, and an array
 * that must grow or overflow; these lists hold any number, and allocate nothing. */
#ifndef CLF_SCHED_RUNQ_H
#define CLF_SCHED_RUNQ_H

#include "base/compiler.h"
#include "sched/fiber.h"

enum {
    CLF_NESTED_STREAK = 64,
    CLF_DEPTH_MAX = 64,
};

#define CLF_TICKET_URGENT 0
#define CLF_TICKET_NESTED 1
#define CLF_TICKET_FIRST 2
#define CLF_TICKET_NONE UINT64_MAX

struct clf_runq {
    struct clf_link *first_ready, **after_ready;
    _Atomic uint64_t next_ticket; /* only the owner advances it */
    unsigned nested_streak;

    _Alignas(64) struct clf_link *_Atomic inbox; /* newest first */
    /* The best ticket on the stealable lists, so that owner and thieves can look without the lock.
     */
    _Atomic uint64_t best_ticket;
    _Atomic uint32_t stealable, taken; /* how many are there, and have ever left */
    struct clf_lock lock;
    struct clf_list offered, nested;
    struct clf_link *last_sibling; /* in `nested`: the running fiber's latest child */
};

void clf__runq_init(struct clf_runq *queue);

static inline uint64_t clf__runq_draw_ticket(struct clf_runq *queue)
{
    uint64_t ticket = CLF_PEEK(queue->next_ticket);
    CLF_POKE(queue->next_ticket, ticket + 1);
    return ticket;
}

/* For the owner. */
static inline void clf__runq_push(struct clf_runq *queue, clf_fiber *fiber)
{
    fiber->ticket = clf__runq_draw_ticket(queue);
    fiber->task.link.next = NULL;
    *queue->after_ready = &fiber->task.link;
    queue->after_ready = &fiber->task.link.next;
}

/* For the owner, on behalf of a nested fiber or a stolen one. Only one at a time goes first, to
 * keep wakes in order. */
static inline void clf__runq_push_urgent(struct clf_runq *queue, clf_fiber *fiber)
{
    struct clf_link *first = queue->first_ready;
    if (first && clf__fiber_at(first)->ticket == CLF_TICKET_URGENT) {
        clf__runq_push(queue, fiber);
        return;
    }
    fiber->ticket = CLF_TICKET_URGENT;
    fiber->task.link.next = first;
    queue->first_ready = &fiber->task.link;
    if (!first)
        queue->after_ready = &fiber->task.link.next;
}

/* For any thread, which must then see that the owner is awake. */
void clf__runq_send(struct clf_runq *queue, clf_fiber *fiber);

enum clf_offer {
    CLF_OFFER_REMOTE, /* the only one that another thread may make */
    CLF_OFFER_FIFO,
    CLF_OFFER_NEW_TREE,
    CLF_OFFER_FIRST_CHILD,
    CLF_OFFER_NEXT_CHILD,
};

/* Makes a fiber stealable. Returns whether none was before. */
bool clf__runq_offer(struct clf_runq *queue, clf_fiber *fiber, enum clf_offer how);

/* Moves up to half of the victim's stealable fibers to the caller's own queue. */
bool clf__runq_steal(struct clf_runq *own, struct clf_runq *victim);

/* In a long line, starts fetching the stacks of the next `count` ready fibers. */
void clf__runq_prefetch(const struct clf_runq *queue, unsigned count);

void clf__runq_read_inbox(struct clf_runq *queue);
clf_fiber *clf__runq_pop_stealable(struct clf_runq *queue);

static inline clf_fiber *clf__runq_pop_ready(struct clf_runq *queue)
{
    struct clf_link *first = queue->first_ready;
    if (first && !(queue->first_ready = first->next))
        queue->after_ready = &queue->first_ready;
    return clf__fiber_at(first);
}

/* For the owner. NULL if there is nothing to run. What a peek misses, the next pop finds, and
 * a worker looks again, behind a fence, before it sleeps. */
static inline clf_fiber *clf__runq_pop(struct clf_runq *queue)
{
    if (CLF_UNLIKELY(CLF_PEEK(queue->inbox)))
        clf__runq_read_inbox(queue);
    clf_fiber *first = clf__fiber_at(queue->first_ready);
    uint64_t rival = CLF_PEEK(queue->best_ticket);
    if (CLF_LIKELY(first && first->ticket < rival))
        return clf__runq_pop_ready(queue);
    return rival == CLF_TICKET_NONE ? NULL : clf__runq_pop_stealable(queue);
}

/* For the owner. */
static inline bool clf__runq_has_work(const struct clf_runq *queue)
{
    return queue->first_ready || CLF_PEEK(queue->inbox) || CLF_PEEK(queue->stealable);
}

#endif
