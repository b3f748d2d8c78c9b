/* A channel, and the steps that channel.c and select.c share.
 *
 * Whoever ends another's wait also moves its item, between claiming and waking it. So a wait that
 * times out or is cancelled has moved nothing. A waiter's `data` is its clf_case, whose `result`
 * tells a select which case was chosen. */
#ifndef CLF_SYNC_CHANNEL_H
#define CLF_SYNC_CHANNEL_H

#include "base/compiler.h"
#include "sched/wait.h"

#include <clearfiber/channel.h>

#define CLF_NOT_READY 1 /* a result */

struct clf_channel {
    struct clf_lock lock;
    bool closed;
    struct clf_list waiters[2]; /* by operation */
    size_t item_size, capacity, oldest, length;
    char items[];
};

void clf__copy_item_in_general(void *to, const void *from, size_t size);

/* `to` may be NULL. */
static inline void clf__copy_item(void *to, const void *from, size_t size)
{
    if (CLF_LIKELY(size == sizeof(void *) && to))
        __builtin_memcpy(to, from, sizeof(void *));
    else if (to)
        clf__copy_item_in_general(to, from, size);
}

static inline char *clf__channel_slot(clf_channel *channel, size_t age)
{
    size_t index = channel->oldest + age;
    index -= index >= channel->capacity ? channel->capacity : 0;
    return channel->items + index * channel->item_size;
}

/* Claims a waiter, marks its case as chosen, and gives its item. */
static inline struct clf_task *clf__channel_claim(clf_channel *channel, int operation, int result,
                                                  void **item)
{
    void *data;
    struct clf_task *task = clf__waiters_claim_one(&channel->waiters[operation], result, &data);
    if (task) {
        ((clf_case *)data)->result = result;
        *item = ((clf_case *)data)->item;
    }
    return task;
}

/* Under the lock. Each returns 0, -EPIPE or CLF_NOT_READY, and sets *peer to a task to wake, or
 * NULL. */
static inline int clf__channel_try_send(clf_channel *channel, const void *item,
                                        struct clf_task **peer)
{
    void *place = NULL;
    if ((*peer = clf__channel_claim(channel, CLF_RECEIVE, 0, &place)) == NULL) {
        if (CLF_UNLIKELY(channel->closed))
            return -EPIPE;
        if (channel->length == channel->capacity)
            return CLF_NOT_READY;
        place = clf__channel_slot(channel, channel->length++);
    }
    clf__copy_item(place, item, channel->item_size);
    return 0;
}

static inline int clf__channel_try_receive(clf_channel *channel, void *item, struct clf_task **peer)
{
    void *senders_item = NULL;
    *peer = clf__channel_claim(channel, CLF_SEND, 0, &senders_item);
    if (channel->length == 0) {
        if (!*peer)
            return channel->closed ? -EPIPE : CLF_NOT_READY;
        clf__copy_item(item, senders_item, channel->item_size);
        return 0;
    }
    clf__copy_item(item, clf__channel_slot(channel, 0), channel->item_size);
    channel->oldest = channel->oldest + 1 == channel->capacity ? 0 : channel->oldest + 1;
    if (*peer)
        clf__copy_item(clf__channel_slot(channel, channel->length - 1), senders_item,
                       channel->item_size);
    else
        channel->length--;
    return 0;
}

#endif
