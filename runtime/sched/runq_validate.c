/* The run queue's validator. base/invariant.h explains when it runs, and what it costs. */
#include "sched/runq.h"

#include "base/list_validate.h"
#include "sched/worker.h"

#if CLF_INVARIANTS_ARE_ON

#define RUNQ "run queue"

static void validate_runnable(const clf_fiber *fiber)
{
    CLF_INVARIANT(fiber->id != 0 && !fiber->ended, RUNQ, "a queued fiber has ended");
    CLF_INVARIANT(!(CLF_PEEK(fiber->task.state) & CLF_ARMED) &&
                      CLF_PEEK(fiber->task.reason) == CLF_NOT_WAITING,
                  RUNQ, "a queued fiber is still waiting");
}

static bool is_bound_to_its_worker(const clf_fiber *fiber)
{
    return fiber->coro && fiber->task.kind != CLF_MIGRATABLE;
}

static void validate_ready_fiber(const struct clf_runq *queue, const clf_fiber *fiber)
{
    validate_runnable(fiber);
    CLF_INVARIANT(!is_bound_to_its_worker(fiber) || &fiber->task.worker->queue == queue, RUNQ,
                  "a pinned fiber is on another worker's queue");
}

static void validate_stealable_fiber(const clf_fiber *fiber)
{
    validate_runnable(fiber);
    CLF_INVARIANT(!is_bound_to_its_worker(fiber), RUNQ, "a started, pinned fiber is stealable");
}

/* Tickets rise strictly along the list, so a cycle ends the walk too. */
static size_t walk_ready(const struct clf_runq *queue, const clf_fiber *incoming)
{
    size_t length = 0;
    uint64_t lowest_allowed = CLF_TICKET_URGENT;
    struct clf_link *const *next = &queue->first_ready;
    for (; *next; next = &(*next)->next, length++) {
        const clf_fiber *fiber = clf__fiber_at(*next);
        CLF_INVARIANT(fiber != incoming, RUNQ, "a fiber is queued twice");
        uint64_t ticket = fiber->ticket & ~CLF_TICKET_TIMED;
        CLF_INVARIANT(!fiber->timed_since == (ticket == fiber->ticket), RUNQ,
                      "a fiber and its ticket disagree on whether it is timed");
        CLF_INVARIANT(lowest_allowed <= ticket && ticket < CLF_PEEK(queue->next_ticket), RUNQ,
                      "the ready list is out of ticket order");
        validate_ready_fiber(queue, fiber);
        lowest_allowed = ticket + 1;
    }
    CLF_INVARIANT(next == queue->after_ready, RUNQ, "the ready list does not reach its tail");
    return length;
}

CLF_USES_THREAD_LOCALS void clf__runq_validate_ready(const struct clf_runq *queue,
                                                     const clf_fiber *incoming)
{
    static CLF_THREAD_LOCAL size_t debt;
    CLF_INVARIANT(!*queue->after_ready, RUNQ, "the ready list goes on past its tail");
    if (incoming)
        validate_ready_fiber(queue, incoming);
    if (clf__walk_is_due(&debt))
        debt = walk_ready(queue, incoming);
}

/* Sending a fiber twice closes a cycle, in which the faster of two cursors meets the slower. */
void clf__runq_validate_inbox(const struct clf_link *newest)
{
    for (const struct clf_link *slow = newest, *fast = newest; fast && fast->next;) {
        slow = slow->next;
        fast = fast->next->next;
        CLF_INVARIANT(slow != fast, RUNQ, "a fiber is in the inbox twice");
    }
}

/* `hold` is CLF_FREE for `offered`. */
static size_t walk_fifo(const struct clf_runq *queue, const struct clf_list *list,
                        enum clf_hold hold, const clf_fiber *incoming)
{
    size_t length = 0;
    /* Another thread reads the next ticket without drawing it, so tickets may repeat here. */
    uint64_t lowest_allowed = CLF_TICKET_FIRST;
    for (struct clf_link *link = NULL; (link = clf__list_validated_next(list, link, RUNQ));
         length++) {
        const clf_fiber *fiber = clf__fiber_at(link);
        CLF_INVARIANT(fiber != incoming, RUNQ, "a fiber is queued twice");
        CLF_INVARIANT(lowest_allowed <= fiber->ticket &&
                          fiber->ticket <= CLF_PEEK(queue->next_ticket),
                      RUNQ, "a shared list is out of ticket order");
        if (hold == CLF_BOUND)
            validate_ready_fiber(queue, fiber);
        else
            validate_stealable_fiber(fiber);
        lowest_allowed = fiber->ticket;
    }
    return length;
}

static size_t walk_tree(const struct clf_tree *tree, const struct clf_link *last_sibling,
                        const clf_fiber *incoming)
{
    size_t length = 0;
    bool has_last_sibling = !last_sibling;
    for (struct clf_link *link = NULL; (link = clf__list_validated_next(&tree->fibers, link, RUNQ));
         length++) {
        const clf_fiber *fiber = clf__fiber_at(link);
        CLF_INVARIANT(fiber != incoming, RUNQ, "a fiber is queued twice");
        CLF_INVARIANT(!fiber->coro && fiber->task.depth > 1 && fiber->task.depth <= CLF_DEPTH_MAX,
                      RUNQ, "a nested fiber has started, or has an impossible depth");
        validate_runnable(fiber);
        has_last_sibling |= link == last_sibling;
    }
    CLF_INVARIANT(has_last_sibling, RUNQ, "last_sibling is not in the current tree");
    CLF_INVARIANT(length == tree->count, RUNQ, "the count of a tree's fibers is wrong");
    return length;
}

static size_t walk_trees(const struct clf_trees *trees, const clf_fiber *incoming)
{
    size_t length = walk_tree(&trees->current, trees->last_sibling, incoming);
    for (struct clf_link *link = NULL;
         (link = clf__list_validated_next(&trees->waiting, link, RUNQ));) {
        const clf_fiber *keeper = CLF_CONTAINER(link, clf_fiber, timer.link);
        CLF_INVARIANT(keeper->tree.fibers.first == &keeper->task.link, RUNQ,
                      "a waiting tree is not kept by its first fiber");
        length += walk_tree(&keeper->tree, NULL, incoming);
    }
    return length;
}

/* Returns how many of their fibers are stealable. */
static size_t walk_lanes(const struct clf_runq *queue, const clf_fiber *incoming)
{
    const struct clf_lanes *lanes = &queue->lanes;
    size_t by_hold[CLF_HOLDS] = {0};
    for (unsigned rank = 0; rank < CLF_PRIORITIES; rank++) {
        size_t of_rank = 0;
        for (enum clf_hold hold = CLF_BOUND; hold < CLF_HOLDS; hold++) {
            size_t length = walk_fifo(queue, &lanes->lists[rank][hold], hold, incoming);
            CLF_INVARIANT(length == 0 || rank != CLF_PRIORITY_NORMAL || hold == CLF_DEALT, RUNQ,
                          "a normal fiber is in a lane, though it was not dealt");
            of_rank += length;
            by_hold[hold] += length;
        }
        CLF_INVARIANT(of_rank == CLF_PEEK(lanes->by_priority[rank]), RUNQ,
                      "a count of the lanes is wrong");
    }
    CLF_INVARIANT(by_hold[CLF_DEALT] == CLF_PEEK(lanes->dealt) &&
                      by_hold[CLF_BOUND] + by_hold[CLF_DEALT] + by_hold[CLF_FREE] ==
                          CLF_PEEK(lanes->count),
                  RUNQ, "a count of the lanes is wrong");
    return by_hold[CLF_FREE];
}

CLF_USES_THREAD_LOCALS void clf__runq_validate_shared(const struct clf_runq *queue,
                                                      const clf_fiber *incoming)
{
    static CLF_THREAD_LOCAL size_t debt;
    uint32_t stealable = CLF_PEEK(queue->stealable);
    CLF_INVARIANT(CLF_PEEK(queue->lock.held), RUNQ, "its lock is not held");
    clf__list_validate_ends(&queue->offered, RUNQ);
    clf__list_validate_ends(&queue->trees.current.fibers, RUNQ);
    CLF_INVARIANT((stealable == 0) ==
                      (!queue->offered.first && clf__trees_are_empty(&queue->trees) &&
                       !queue->lanes.lists[CLF_PRIORITY_HIGH][CLF_FREE].first &&
                       !queue->lanes.lists[CLF_PRIORITY_LOW][CLF_FREE].first),
                  RUNQ, "the count and the lists disagree on whether any fiber is stealable");
    CLF_INVARIANT(CLF_PEEK(queue->best_ticket) == clf__runq_find_best_ticket(queue), RUNQ,
                  "best_ticket is stale");
    if (incoming)
        validate_stealable_fiber(incoming);
    if (clf__walk_is_due(&debt)) {
        size_t found = walk_fifo(queue, &queue->offered, CLF_FREE, incoming) +
                       walk_trees(&queue->trees, incoming) + walk_lanes(queue, incoming);
        CLF_INVARIANT(found == stealable, RUNQ, "the count of stealable fibers is wrong");
        debt = found + CLF_PEEK(queue->lanes.count);
    }
}

#endif
