#include "sync/channel.h"

#include "base/compiler.h"
#include "base/message.h"

#include <stdlib.h>
#include <string.h>

void clf__copy_item_in_general(void *to, const void *from, clf_channel *channel)
{
    size_t size = channel->item_size;
    if (channel->mover) {
        bool is_buffered = (uintptr_t)from - (uintptr_t)channel->items < channel->capacity * size;
        clf__race_acquire(channel);
        channel->mover(to, (void *)(uintptr_t)from, is_buffered);
        clf__race_release(channel);
        return;
    }
    /* ThreadSanitizer intercepts memcpy but cannot see our lock, so it would report a false
     * race. */
    if (clf__race_is_watched())
        for (size_t i = 0; i < size; i++)
            ((volatile char *)to)[i] = ((const char *)from)[i];
    else if (size > 0)
        memcpy(to, from, size); /* NOLINT(clang-analyzer-core.NonNull*): senders must have items */
}

int clf_channel_create(clf_channel **channel, size_t item_size, size_t capacity)
{
    size_t bytes;
    if (!channel)
        return -EINVAL;
    *channel = NULL;
    if (__builtin_mul_overflow(item_size, capacity, &bytes) || bytes > PTRDIFF_MAX / 2 ||
        !(*channel = malloc(sizeof **channel + bytes)))
        return -ENOMEM;
    **channel = (clf_channel){.item_size = item_size, .capacity = capacity};
    return 0;
}

void clf__channel_set_mover(clf_channel *channel, clf__mover *mover)
{
    channel->mover = mover;
}

void clf_channel_destroy(clf_channel *channel)
{
    if (!channel)
        return;
    clf__lock(&channel->lock);
    if (channel->waiters[CLF_SEND].first || channel->waiters[CLF_RECEIVE].first)
        clf__fatal("clf_channel_destroy: channel %p still has waiters", (void *)channel);
    free(channel);
}

CLF_SWITCHES int exchange(clf_channel *channel, int operation, void *item, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self(), *peer;
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    clf__race_release(channel);
    clf__lock(&channel->lock);
    int result = operation == CLF_SEND ? clf__channel_try_send(channel, item, &peer)
                                       : clf__channel_try_receive(channel, item, &peer);
    if (result == CLF_NOT_READY) {
        enum clf_wait_reason reason = operation == CLF_SEND ? CLF_WAIT_SEND : CLF_WAIT_RECEIVE;
        result = clf__wait_on(&channel->lock, &channel->waiters[operation],
                              (struct clf_wait){self, reason, channel, deadline, item});
        /* Finding the channel again saves keeping it across the switch. */
        if (clf__race_is_watched() && !clf__wait_gave_up(result))
            clf__race_acquire((void *)(uintptr_t)clf__task_self()->awaited);
        return result;
    }
    clf__unlock(&channel->lock);
    clf__wake(peer, self->worker);
    clf__race_acquire(channel);
    return result;
}

int clf_channel_send(clf_channel *channel, const void *item, clf_deadline deadline)
{
    if (CLF_UNLIKELY(!item && channel->item_size > 0))
        return -EINVAL;
    return exchange(channel, CLF_SEND, (void *)(uintptr_t)item, deadline);
}

int clf_channel_receive(clf_channel *channel, void *item, clf_deadline deadline)
{
    return exchange(channel, CLF_RECEIVE, item, deadline);
}

int clf_channel_close(clf_channel *channel)
{
    struct clf_list claimed = {0};
    void *item;
    clf__race_release(channel);
    clf__lock(&channel->lock);
    bool was_closed = channel->closed;
    channel->closed = true;
    for (int operation = CLF_RECEIVE; operation <= CLF_SEND; operation++)
        for (struct clf_task *task; (task = clf__channel_claim(channel, operation, -EPIPE, &item));)
            clf__list_append(&claimed, &task->link);
    clf__unlock(&channel->lock);
    clf__wake_all(&claimed, clf__here());
    return was_closed ? -EPIPE : 0;
}

size_t clf_channel_length(clf_channel *channel)
{
    clf__lock(&channel->lock);
    size_t length = channel->length;
    clf__unlock(&channel->lock);
    return length;
}
