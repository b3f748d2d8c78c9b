/* Channels: queues of equal-sized items, between any fibers and plain threads.
 * A call that fails has moved no item. None is signal-safe. */
#ifndef CLEARFIBER_CHANNEL_H
#define CLEARFIBER_CHANNEL_H

#include <clearfiber/deadline.h>

typedef struct clf_channel clf_channel;

/* Holds up to `capacity` items; with 0, a send waits for a receive. `item_size` may be 0.
 * Returns 0, -EINVAL or -ENOMEM. */
CLF_API int clf_channel_create(clf_channel **channel, size_t item_size, size_t capacity);

/* Discards any items. Every wait on it must have returned, even if it is closed; aborts if one is
 * still parked. NULL is ignored. */
CLF_API void clf_channel_destroy(clf_channel *channel);

/* Copies *item in. Returns 0, -ETIMEDOUT, -ECANCELED, -EPIPE if the channel is closed, or -EINVAL
 * if `item` is NULL and items have a size. */
CLF_API int clf_channel_send(clf_channel *channel, const void *item, clf_deadline deadline);

/* Copies the oldest item out, or drops it if `item` is NULL. Returns 0, -ETIMEDOUT, -ECANCELED,
 * or -EPIPE once the channel is closed and empty. */
CLF_API int clf_channel_receive(clf_channel *channel, void *item, clf_deadline deadline);

/* Fails every send, waiting or later. Items already in it can still be received.
 * Returns 0, or -EPIPE if it was closed already. */
CLF_API int clf_channel_close(clf_channel *channel);

/* How many items it holds just now. */
CLF_API size_t clf_channel_length(clf_channel *channel);

enum {
    CLF_RECEIVE = 0,
    CLF_SEND = 1,
};

typedef struct clf_case {
    clf_channel *channel; /* NULL: never ready */
    void *item;
    int operation; /* CLF_RECEIVE or CLF_SEND */
    int result;    /* set in the chosen case: 0, or -EPIPE */
} clf_case;

/* Waits until a case can go ahead, and carries out that one alone; among several, a random one.
 * Returns its index, or -ETIMEDOUT, -ECANCELED, -EINVAL, or with over 16 cases -ENOMEM. */
CLF_API int clf_select(clf_case *cases, size_t count, clf_deadline deadline);

#endif
