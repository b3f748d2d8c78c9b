/* A channel, and the steps that channel.c and select.c share.
 *
 * A task that ends another's wait also copies that waiter's item, after claiming it and before
 * waking it. So a wait that times out or is cancelled has transferred nothing. A waiter's `data` is
 * the address of its item.
 *
 * Small items are copied under the channel's lock. For large ones the lock only decides what is to
 * be copied, and in which order each slot of the buffer is used; the copies follow the unlock. */
#ifndef CLF_SYNC_CHANNEL_H
#define CLF_SYNC_CHANNEL_H

#include "base/compiler.h"
#include "sched/wait.h"

#include <clearfiber/channel.h>
#include <clearfiber/cxx/abi.h>

#define CLF_NOT_READY 1 /* a result: the operation would have to wait */

#define CLF_SMALL_ITEM_MAX 4096 /* bytes */

/* Copies into and out of one slot of a buffer of large items take turns. */
struct clf_slot_turns {
    uint32_t issued; /* under the channel's lock */
    _Atomic uint32_t finished;
};

/* What one operation has left to copy: at most an item out of a slot, and another into it. */
struct clf_copies {
    clf_channel *channel;
    unsigned count;
    struct clf_copy {
        void *to;
        const void *from;
        struct clf_slot_turns *slot; /* NULL if the item goes straight from task to task */
        uint32_t turn;
    } list[2];
};

struct clf_channel {
    struct clf_lock lock;
    bool closed;
    struct clf_list waiters[2]; /* indexed by CLF_RECEIVE and CLF_SEND */
    size_t item_size, capacity, length, oldest;
    clf__mover *mover; /* NULL: items are copied as bytes */
    /* A ring buffer of `length` items, starting at index `oldest`. If they are large, each slot's
     * turns come after it. */
    _Alignas(max_align_t) char items[];
};

/* The caller holds the lock. */
static inline void clf__channel_validate(const clf_channel *channel)
{
    bool has_senders = channel->waiters[CLF_SEND].first,
         has_receivers = channel->waiters[CLF_RECEIVE].first;
    CLF_INVARIANT(channel->length <= channel->capacity &&
                      (channel->oldest < channel->capacity || channel->oldest == 0),
                  "channel", "its items lie outside its buffer");
    CLF_INVARIANT(!channel->closed || !(has_senders || has_receivers), "channel",
                  "it is closed, but has waiters");
    CLF_INVARIANT(!has_senders || channel->length == channel->capacity, "channel",
                  "a sender waits although there is room");
    CLF_INVARIANT(!has_receivers || channel->length == 0, "channel",
                  "a receiver waits although there are items");
}

void clf__copy_item_in_general(void *to, const void *from, clf_channel *channel);

/* If `to` is NULL, the item is dropped. */
static inline void clf__copy_item(void *to, const void *from, clf_channel *channel)
{
    if (CLF_LIKELY(channel->item_size == sizeof(void *) && to))
        __builtin_memcpy(to, from, sizeof(void *));
    else if (to)
        clf__copy_item_in_general(to, from, channel);
}

static inline bool clf__has_large_items(const clf_channel *channel)
{
    return channel->item_size > CLF_SMALL_ITEM_MAX;
}

/* The caller holds the lock. */
void clf__copies_add(struct clf_copies *copies, void *to, const void *from, clf_channel *channel);

/* The caller has unlocked, and has not yet woken its peer. */
void clf__copies_make(const struct clf_copies *copies);

static inline void clf__copy_now_or(struct clf_copies *later, void *to, const void *from,
                                    clf_channel *channel)
{
    if (later)
        clf__copies_add(later, to, from, channel);
    else
        clf__copy_item(to, from, channel);
}

static inline char *clf__channel_slot(clf_channel *channel, size_t position)
{
    size_t index = channel->oldest + position;
    index -= index >= channel->capacity ? channel->capacity : 0;
    return channel->items + index * channel->item_size;
}

/* Whether the wait was ended through this waiter, which tells a select its case. */
static inline bool clf__waiter_was_chosen(const struct clf_waiter *waiter)
{
    return waiter->data == waiter;
}

/* Claims the first waiter for `operation`, marks it as chosen, and sets *item to its buffer. */
static inline struct clf_task *clf__channel_claim(clf_channel *channel, int operation, int result,
                                                  void **item)
{
    struct clf_list *waiters = &channel->waiters[operation];
    while (waiters->first) {
        struct clf_waiter *waiter = clf__waiter_at(waiters->first);
        struct clf_task *task = clf__waiter_claim(waiters, waiter, result);
        if (CLF_LIKELY(task)) {
            *item = waiter->data;
            waiter->data = waiter;
            return task;
        }
    }
    return NULL;
}

/* These two need the lock. Each returns 0, -EPIPE or CLF_NOT_READY, and sets *peer to a task that
 * the caller must wake, or to NULL. `later` is for large items, and otherwise NULL. */
static inline int clf__channel_try_send(clf_channel *channel, const void *item,
                                        struct clf_task **peer, struct clf_copies *later)
{
    CLF_VALIDATE(clf__channel_validate(channel));
    void *destination = NULL;
    if ((*peer = clf__channel_claim(channel, CLF_RECEIVE, 0, &destination)) == NULL) {
        if (CLF_UNLIKELY(channel->closed))
            return -EPIPE;
        if (channel->length == channel->capacity)
            return CLF_NOT_READY;
        destination = clf__channel_slot(channel, channel->length++);
    }
    clf__copy_now_or(later, destination, item, channel);
    return 0;
}

static inline int clf__channel_try_receive(clf_channel *channel, void *item, struct clf_task **peer,
                                           struct clf_copies *later)
{
    CLF_VALIDATE(clf__channel_validate(channel));
    void *senders_item = NULL;
    *peer = clf__channel_claim(channel, CLF_SEND, 0, &senders_item);
    if (channel->length == 0) {
        if (!*peer)
            return channel->closed ? -EPIPE : CLF_NOT_READY;
        clf__copy_now_or(later, item, senders_item, channel);
        return 0;
    }
    clf__copy_now_or(later, item, clf__channel_slot(channel, 0), channel);
    channel->oldest = channel->oldest + 1 == channel->capacity ? 0 : channel->oldest + 1;
    if (*peer)
        clf__copy_now_or(later, clf__channel_slot(channel, channel->length - 1), senders_item,
                         channel);
    else
        channel->length--;
    return 0;
}

#endif
