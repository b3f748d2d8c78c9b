/* A worker's run queue. That worker is its *owner*, and a worker that steals from it is a *thief*.
 * tests/runtime/sched/model checks the protocol together with idle.c. It has these parts:
 *
 *     ready    fibers that only the owner may run. Only the owner's thread touches the list.
 *     inbox    such fibers that other threads have sent, and that the owner has yet to queue.
 *     offered  fibers that any worker may steal: those not yet started, and migratable ones.
 *     trees    fibers not yet started, that run depth first. Also stealable. See trees.h.
 *     lanes    fibers of high or low priority, and those dealt to the owner. See lanes.h.
 *
 * `ready`, `offered` and the normal lane together form one FIFO queue. A fiber gets a *ticket*, a
 * sequence number, as it joins any of them, and the owner runs the head with the lowest.
 *
 * The last three parts are *shared*, and take a lock. A lock-free deque needs a fence of the same
 * cost, and an array that must grow or overflow; these lists hold any number, and allocate
 * nothing. */
#ifndef CLF_SCHED_RUNQ_H
#define CLF_SCHED_RUNQ_H

#include "base/compiler.h"
#include "base/invariant.h"
#include "sched/lanes.h"
#include "sched/trees.h"

/* At the head of `ready`, and ahead even of trees. In `best_ticket` it stands for a high fiber, or
 * a low one whose turn is due. */
#define CLF_TICKET_URGENT 0
#define CLF_TICKET_NESTED 1                  /* stands for any tree in `best_ticket` */
#define CLF_TICKET_FIRST 2                   /* the first that is drawn */
#define CLF_TICKET_LOW (CLF_TICKET_NONE - 1) /* stands for any other low fiber */

/* Added to the ticket of a timed fiber (see delays.h) in `ready`. That puts it above any
 * `best_ticket`, so the fast paths leave the fiber to the worker's loop with no test of their own.
 */
#define CLF_TICKET_TIMED (CLF_TICKET_NONE + 1)

struct clf_runq {
    struct clf_link *first_ready, **after_ready; /* its head, and its last `next` field */
    _Atomic uint64_t next_ticket;                /* only the owner advances it */
    /* In a long `ready` list, two fibers some way behind the head: the next whose coroutine, and
     * the next whose frames, to prefetch. Each pop advances both, until `far` is NULL. */
    struct clf_link *far, *near;
    uint64_t after_yield; /* `next_ticket` after the latest yield that ended in the loop */

    _Alignas(64) struct clf_link *_Atomic inbox; /* newest first */
    /* These three summarise the shared parts, for owner and thieves to read without the lock. */
    _Atomic uint64_t best_ticket;      /* the lowest */
    _Atomic uint32_t stealable, taken; /* how many a thief may take, and how many have ever left */
    struct clf_lock lock;              /* guards the fields below, and writes to the three above */
    uint16_t number;                   /* its worker's, which no other worker of the process has */
    struct clf_list offered;
    struct clf_trees trees;
    struct clf_lanes lanes;
};

void clf__runq_init(struct clf_runq *queue);

/* The validator, in three parts: for the owner, for a batch just taken from the inbox, and for a
 * holder of the lock. `incoming` is a fiber that is about to be added, or NULL. */
void clf__runq_validate_ready(const struct clf_runq *queue, const clf_fiber *incoming);
void clf__runq_validate_inbox(const struct clf_link *newest);
void clf__runq_validate_shared(const struct clf_runq *queue, const clf_fiber *incoming);

static inline uint64_t clf__ticket_at(struct clf_link *link)
{
    return link ? clf__fiber_at(link)->ticket & ~CLF_TICKET_TIMED : CLF_TICKET_NONE;
}

/* What `best_ticket` should be. The caller holds the lock. */
static inline uint64_t clf__runq_find_best_ticket(const struct clf_runq *queue)
{
    const struct clf_lanes *lanes = &queue->lanes;
    uint64_t best = clf__trees_are_empty(&queue->trees) ? clf__ticket_at(queue->offered.first)
                                                        : CLF_TICKET_NESTED;
    if (CLF_LIKELY(!CLF_PEEK(lanes->count)))
        return best;
    if (CLF_PEEK(lanes->by_priority[CLF_PRIORITY_HIGH]) ||
        (lanes->low_is_due && CLF_PEEK(lanes->by_priority[CLF_PRIORITY_LOW])))
        return CLF_TICKET_URGENT;
    uint64_t dealt = clf__ticket_at(lanes->lists[CLF_PRIORITY_NORMAL][CLF_DEALT].first);
    best = dealt < best ? dealt : best;
    return best < CLF_TICKET_LOW ? best : CLF_TICKET_LOW;
}

static inline uint64_t clf__runq_draw_ticket(struct clf_runq *queue)
{
    uint64_t ticket = CLF_PEEK(queue->next_ticket);
    CLF_POKE(queue->next_ticket, ticket + 1);
    return ticket;
}

/* Appends a fiber of normal priority to `ready`. Only the owner may call it. */
static inline void clf__runq_push(struct clf_runq *queue, clf_fiber *fiber)
{
    CLF_VALIDATE(clf__runq_validate_ready(queue, fiber));
    fiber->ticket = clf__runq_draw_ticket(queue);
    fiber->task.link.next = NULL;
    *queue->after_ready = &fiber->task.link;
    queue->after_ready = &fiber->task.link.next;
}

/* Puts a normal fiber at the head of `ready`: one that a deeper, nested fiber woke, or one just
 * stolen. If the head is already urgent, this one is appended instead, so that fibers run in the
 * order they were woken. Only the owner may call it. */
static inline void clf__runq_push_urgent(struct clf_runq *queue, clf_fiber *fiber)
{
    struct clf_link *first = queue->first_ready;
    if (clf__ticket_at(first) == CLF_TICKET_URGENT) {
        clf__runq_push(queue, fiber);
        return;
    }
    CLF_VALIDATE(clf__runq_validate_ready(queue, fiber));
    fiber->ticket = CLF_TICKET_URGENT;
    fiber->task.link.next = first;
    queue->first_ready = &fiber->task.link;
    if (!first)
        queue->after_ready = &fiber->task.link.next;
}

/* For a fiber that has just joined `ready`, if it may be timed. */
static inline void clf__runq_mark_if_timed(clf_fiber *fiber)
{
    if (CLF_UNLIKELY(fiber->timed_since))
        fiber->ticket |= CLF_TICKET_TIMED;
}

void clf__runq_push_ranked(struct clf_runq *queue, clf_fiber *fiber);

/* Queues a fiber of any priority, that only the owner may run. Only the owner may call it. */
static inline void clf__runq_push_any(struct clf_runq *queue, clf_fiber *fiber)
{
    if (CLF_LIKELY(fiber->task.priority == CLF_PRIORITY_NORMAL && !fiber->timed_since))
        clf__runq_push(queue, fiber);
    else
        clf__runq_push_ranked(queue, fiber);
}

/* The same, to run next among its priority. */
void clf__runq_push_stolen(struct clf_runq *queue, clf_fiber *fiber);

/* The owner has just queued a normal fiber that yielded. */
static inline void clf__runq_note_yield(struct clf_runq *queue)
{
    queue->after_yield = CLF_PEEK(queue->next_ticket);
    if (queue->trees.round_ends == 0)
        queue->trees.round_ends = queue->after_yield - 1;
}

/* Adds to the inbox. Any thread may call it, and must then wake the owner if it is asleep. */
void clf__runq_send(struct clf_runq *queue, clf_fiber *fiber);

/* Where an offered fiber goes. Only the owner may make any offer but the first, and only a fiber of
 * normal priority may be nested. */
enum clf_offer {
    CLF_OFFER_REMOTE,      /* the back of `offered` or of its lane, from another thread */
    CLF_OFFER_FIFO,        /* the same, from the owner */
    CLF_OFFER_NEW_TREE,    /* the first child of a fiber of depth 1 */
    CLF_OFFER_FIRST_CHILD, /* the first child of a nested fiber */
    CLF_OFFER_NEXT_CHILD,
};

/* Makes a fiber stealable. Returns true if no other fiber was. */
bool clf__runq_offer(struct clf_runq *queue, clf_fiber *fiber, enum clf_offer how);

/* Queues a new fiber that can be rescued, but not stolen. Any thread may call it. */
void clf__runq_deal(struct clf_runq *queue, clf_fiber *fiber);

/* Moves up to half of the victim's stealable fibers to the caller's own queue, and returns how
 * many. */
uint32_t clf__runq_steal(struct clf_runq *own, struct clf_runq *victim);

/* Removes the oldest fiber of that priority that is dealt or stealable, but in no tree; or returns
 * NULL. */
clf_fiber *clf__runq_rescue(struct clf_runq *victim, unsigned rank);

/* Moves one of the victim's trees to the caller's own queue. Returns how many fibers it has, or 0
 * if there is none. */
uint32_t clf__runq_rescue_tree(struct clf_runq *own, struct clf_runq *victim);

/* Only the owner may call these three. */

/* The next turn that is not a high fiber's goes to a low one. */
void clf__runq_give_low_a_turn(struct clf_runq *queue);

/* At each poll: ends a tree's quantum that has lasted too long. */
void clf__runq_limit_quantum(struct clf_runq *queue, int64_t last_poll, int64_t now);

/* About how many fibers are queued, low ones aside. */
uint64_t clf__runq_length(const struct clf_runq *queue);

/* If the queue is long, has each pop from now on prefetch a fiber that is soon to run. */
void clf__runq_plan_prefetch(struct clf_runq *queue);

/* The steps of clf__runq_pop. */
void clf__runq_read_inbox(struct clf_runq *queue);
clf_fiber *clf__runq_pop_shared(struct clf_runq *queue, uint64_t switches);

/* To run a fiber takes its record, then its coroutine, and then its frames, and each says where the
 * next is. So each is fetched a few turns after the one before. */
static inline void clf__runq_prefetch_coro(struct clf_runq *queue)
{
    const clf_fiber *fiber = clf__fiber_at(queue->far);
    queue->far = fiber->task.link.next;
    __builtin_prefetch(queue->far, 1);
    __builtin_prefetch(fiber->coro, 1);
    __builtin_prefetch(fiber->task.awaited, 1); /* it is likely to use that again */
}

static inline void clf__runq_prefetch_frames(struct clf_runq *queue)
{
    const clf_fiber *fiber = clf__fiber_at(queue->near);
    queue->near = fiber->task.link.next;
    if (CLF_LIKELY(fiber->coro)) {
        const char *sp = fiber->coro->block.own.sp;
        __builtin_prefetch(sp - 16, 1);
        __builtin_prefetch(sp + 48, 1);
        __builtin_prefetch(sp + 112, 1);
    }
}

static inline void clf__runq_prefetch(struct clf_runq *queue)
{
    if (CLF_UNLIKELY(queue->far)) {
        clf__runq_prefetch_coro(queue);
        clf__runq_prefetch_frames(queue);
    }
}

/* `ready` must not be empty. */
static inline clf_fiber *clf__runq_pop_ready(struct clf_runq *queue)
{
    CLF_VALIDATE(clf__runq_validate_ready(queue, NULL));
    struct clf_link *first = queue->first_ready;
    if (CLF_UNLIKELY(!(queue->first_ready = first->next)))
        queue->after_ready = &queue->first_ready;
    clf__runq_prefetch(queue);
    return clf__fiber_at(first);
}

/* Pops the head of `ready`, and pushes `fiber`. */
static inline void clf__runq_rotate(struct clf_runq *queue, clf_fiber *head, clf_fiber *fiber)
{
    clf__runq_push(queue, fiber);
    queue->first_ready = head->task.link.next;
    clf__runq_prefetch(queue);
}

/* The head of `ready`, if that is sure to be the owner's next fiber; or else NULL. */
static inline clf_fiber *clf__runq_peek_ready(const struct clf_runq *queue)
{
    clf_fiber *first = clf__fiber_at(queue->first_ready);
    if (CLF_UNLIKELY(!first || CLF_PEEK(queue->inbox) ||
                     first->ticket >= CLF_PEEK(queue->best_ticket)))
        return NULL;
    return first;
}

/* The owner's next fiber, or NULL. `switches` is its count of turns. The relaxed loads may miss a
 * fiber that another thread has just added. A later pop finds it, since a worker checks again,
 * after a fence, before it sleeps. *is_timed spares the caller a look at the fiber's record, most
 * of which is not in the cache. */
static inline clf_fiber *clf__runq_pop(struct clf_runq *queue, uint64_t switches, bool *is_timed)
{
    *is_timed = false;
    if (CLF_UNLIKELY(CLF_PEEK(queue->inbox)))
        clf__runq_read_inbox(queue);
    clf_fiber *first = clf__fiber_at(queue->first_ready);
    uint64_t best_shared = CLF_PEEK(queue->best_ticket);
    if (CLF_LIKELY(first && first->ticket < best_shared))
        return clf__runq_pop_ready(queue);
    if (best_shared == CLF_TICKET_NONE && !first)
        return NULL;
    first = clf__runq_pop_shared(queue, switches);
    *is_timed = first && first->timed_since;
    return first;
}

/* Only the owner may call it. */
static inline bool clf__runq_has_work(const struct clf_runq *queue)
{
    return queue->first_ready || CLF_PEEK(queue->inbox) ||
           CLF_PEEK(queue->best_ticket) != CLF_TICKET_NONE;
}

#endif
