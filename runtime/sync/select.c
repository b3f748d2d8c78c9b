/* clf_select. The task arms itself once, and adds a waiter to each channel. It holds all their
 * locks together, taken in address order, so that no case can become ready between being tried and
 * being waited for. */
#include "base/clock.h"
#include "sync/channel.h"

#include <limits.h>
#include <stdlib.h>

enum {
    CASES_ON_STACK = 16
};

struct entry {
    struct clf_waiter waiter;
    /* Across the array, these list the cases that have a channel in two orders: one for locking,
     * and a random one for trying, so that no case starves. */
    clf_case *by_address, *shuffled;
};

struct select {
    struct entry *entries;
    size_t count;
};

static size_t random_below(uint64_t *state, size_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)((*state >> 32) * bound >> 32);
}

/* A Shell sort, since qsort may allocate, and needs more stack than a small fiber spares. */
static void sort_by_address(struct entry *entries, size_t count)
{
    for (size_t gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (size_t i = gap, j; i < count; i++) {
            clf_case *moving = entries[i].by_address;
            for (j = i; j >= gap && (uintptr_t)entries[j - gap].by_address->channel >
                                        (uintptr_t)moving->channel;
                 j -= gap)
                entries[j].by_address = entries[j - gap].by_address;
            entries[j].by_address = moving;
        }
    }
}

static int order_cases(struct select *select, clf_case *cases, size_t count, struct clf_task *self)
{
    uint64_t threads_state = self->worker ? 0 : (uint64_t)clf__now();
    uint64_t *random = self->worker ? &self->worker->random : &threads_state;
    for (clf_case *each = cases; each < cases + count; each++) {
        each->result = CLF_NOT_READY;
        if (!each->channel)
            continue;
        if (each->operation != CLF_RECEIVE &&
            (each->operation != CLF_SEND || (!each->item && each->channel->item_size > 0)))
            return -EINVAL;
        clf__race_release(each->channel);
        struct entry *last = &select->entries[select->count++];
        struct entry *swapped = &select->entries[random_below(random, select->count)];
        last->by_address = last->shuffled = each;
        last->shuffled = swapped->shuffled;
        swapped->shuffled = each;
    }
    sort_by_address(select->entries, select->count);
    return 0;
}

static void for_each_lock(const struct select *select, void (*action)(struct clf_lock *))
{
    for (size_t i = 0; i < select->count; i++) {
        clf_channel *channel = select->entries[i].by_address->channel;
        if (i == 0 || channel != select->entries[i - 1].by_address->channel)
            action(&channel->lock);
    }
}

static bool try_cases(const struct select *select, struct clf_task **peer,
                      struct clf_copies *copies)
{
    for (size_t i = 0; i < select->count; i++) {
        clf_case *each = select->entries[i].shuffled;
        struct clf_copies *later = clf__has_large_items(each->channel) ? copies : NULL;
        each->result = each->operation == CLF_SEND
                           ? clf__channel_try_send(each->channel, each->item, peer, later)
                           : clf__channel_try_receive(each->channel, each->item, peer, later);
        if (each->result != CLF_NOT_READY)
            return true;
    }
    return false;
}

/* Returns 0 once a case has its result. */
static int carry_out_one(const struct select *select, struct clf_task *self, clf_deadline deadline)
{
    struct clf_task *peer = NULL;
    struct clf_copies copies;
    copies.count = 0;
    for_each_lock(select, clf__lock);
    bool is_done = try_cases(select, &peer, &copies);
    int error = is_done ? 0 : clf__task_arm(self, CLF_WAIT_SELECT, NULL, deadline);
    for (size_t i = 0; !is_done && !error && i < select->count; i++) {
        struct entry *entry = &select->entries[i];
        entry->waiter = (struct clf_waiter){.task = self, .data = entry->shuffled->item};
        clf__waiters_append(&entry->shuffled->channel->waiters[entry->shuffled->operation],
                            &entry->waiter);
    }
    for_each_lock(select, clf__unlock);
    if (CLF_UNLIKELY(copies.count > 0))
        clf__copies_make(&copies);
    clf__wake(peer, self->worker);
    if (is_done || error)
        return error;

    error = clf__park(self, deadline);
    for (size_t i = 0; i < select->count; i++) {
        struct entry *entry = &select->entries[i];
        clf_channel *channel = entry->shuffled->channel;
        if (clf__waiter_was_chosen(&entry->waiter))
            entry->shuffled->result = error;
        else
            clf__waiter_leave(&channel->lock, &channel->waiters[entry->shuffled->operation],
                              &entry->waiter);
    }
    return clf__wait_gave_up(error) ? error : 0;
}

int clf_select(clf_case *cases, size_t count, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if ((!cases && count > 0) || count > INT_MAX)
        return -EINVAL;
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    struct entry on_stack[CASES_ON_STACK];
    struct entry *on_heap = count > CASES_ON_STACK ? calloc(count, sizeof *on_heap) : NULL;
    if (count > CASES_ON_STACK && !on_heap)
        return -ENOMEM;
    struct select select = {.entries = on_heap ? on_heap : on_stack};
    int result = order_cases(&select, cases, count, self);
    if (result == 0)
        result = carry_out_one(&select, self, deadline);
    free(on_heap);
    for (size_t i = 0; result == 0 && i < count; i++) {
        if (cases[i].result != CLF_NOT_READY) {
            clf__race_acquire(cases[i].channel);
            return (int)i;
        }
    }
    return result;
}
