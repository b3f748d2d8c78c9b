#include "sync/channel.h"

#include "base/compiler.h"
#include "base/futex.h"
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

static size_t turns_offset(size_t buffer_bytes)
{
    const size_t size = sizeof(struct clf_slot_turns);
    return (buffer_bytes + size - 1) / size * size;
}

static struct clf_slot_turns *turns_of(clf_channel *channel)
{
    return (void *)(channel->items + turns_offset(channel->capacity * channel->item_size));
}

/* NULL if the item is not in the buffer. */
static struct clf_slot_turns *slot_of(clf_channel *channel, const void *item)
{
    size_t index = ((uintptr_t)item - (uintptr_t)channel->items) / channel->item_size;
    return index < channel->capacity ? &turns_of(channel)[index] : NULL;
}

/* The earlier turn's thread is copying too, and waits for no later turn. */
static void await_turn(const struct clf_slot_turns *slot, uint32_t turn)
{
    /* Acquire: pairs with the end of the earlier turn. */
    for (unsigned attempt = 0; atomic_load_explicit(&slot->finished, memory_order_acquire) != turn;)
        clf__back_off(attempt++);
}

void clf__copies_add(struct clf_copies *copies, void *to, const void *from, clf_channel *channel)
{
    struct clf_slot_turns *slot = slot_of(channel, to);
    slot = slot ? slot : slot_of(channel, from);
    copies->channel = channel;
    copies->list[copies->count++] = (struct clf_copy){to, from, slot, slot ? slot->issued++ : 0};
}

void clf__copies_make(const struct clf_copies *copies)
{
    for (const struct clf_copy *copy = copies->list; copy < copies->list + copies->count; copy++) {
        if (copy->slot)
            await_turn(copy->slot, copy->turn);
        clf__copy_item(copy->to, copy->from, copies->channel);
        if (copy->slot) /* Release: the slot's contents, or our last read of them. */
            atomic_store_explicit(&copy->slot->finished, copy->turn + 1, memory_order_release);
    }
}

int clf_channel_create(clf_channel **channel, size_t item_size, size_t capacity)
{
    size_t bytes;
    if (!channel)
        return -EINVAL;
    *channel = NULL;
    if (__builtin_mul_overflow(item_size, capacity, &bytes) || bytes > PTRDIFF_MAX / 2)
        return -ENOMEM;
    size_t turns_bytes =
        item_size > CLF_SMALL_ITEM_MAX ? capacity * sizeof(struct clf_slot_turns) : 0;
    if (!(*channel = malloc(sizeof **channel + turns_offset(bytes) + turns_bytes)))
        return -ENOMEM;
    **channel = (clf_channel){.item_size = item_size, .capacity = capacity};
    memset(turns_of(*channel), 0, turns_bytes);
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
    /* An operation may have taken effect, and been seen to, while its copy is still being made. */
    for (size_t i = 0; clf__has_large_items(channel) && i < channel->capacity; i++)
        await_turn(&turns_of(channel)[i], turns_of(channel)[i].issued);
    free(channel);
}

CLF_SWITCHES int exchange(clf_channel *channel, int operation, void *item, clf_deadline deadline,
                          struct clf_copies *later)
{
    struct clf_task *self = clf__task_self(), *peer;
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    clf__race_release(channel);
    clf__lock(&channel->lock);
    int result = operation == CLF_SEND ? clf__channel_try_send(channel, item, &peer, later)
                                       : clf__channel_try_receive(channel, item, &peer, later);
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
    if (later)
        clf__copies_make(later);
    clf__wake(peer, self->worker);
    clf__race_acquire(channel);
    return result;
}

static __attribute__((noinline)) int exchange_large(clf_channel *channel, int operation, void *item,
                                                    clf_deadline deadline)
{
    return exchange(channel, operation, item, deadline, &(struct clf_copies){0});
}

int clf_channel_send(clf_channel *channel, const void *item, clf_deadline deadline)
{
    if (CLF_UNLIKELY(!item && channel->item_size > 0))
        return -EINVAL;
    if (CLF_UNLIKELY(clf__has_large_items(channel)))
        return exchange_large(channel, CLF_SEND, (void *)(uintptr_t)item, deadline);
    return exchange(channel, CLF_SEND, (void *)(uintptr_t)item, deadline, NULL);
}

int clf_channel_receive(clf_channel *channel, void *item, clf_deadline deadline)
{
    if (CLF_UNLIKELY(clf__has_large_items(channel)))
        return exchange_large(channel, CLF_RECEIVE, item, deadline);
    return exchange(channel, CLF_RECEIVE, item, deadline, NULL);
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
