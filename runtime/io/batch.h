/* Batches: how the io_uring back end serves sockets. A busy server spends more on entering the
 * kernel than on anything of ours, so a worker makes many fibers' system calls with one entry.
 *
 *   receives   of the fibers that one poll found input for, before it wakes them
 *   sends      with which those fibers answer
 *   watches    with which they begin their next waits (see ready.h); these go with either
 *
 * None of these can block, and the worker has all their results before it goes on. Fibers wait in
 * epoll, never in the ring. So there is nothing to cancel, and the kernel holds no buffer or socket
 * of a waiting fiber. Whatever a batch fails to do, the fiber does for itself.
 *
 * Only a send loses by waiting for its batch, so it waits only within a *round*: the fibers that
 * one poll woke with their input, on a worker that had nothing else to run. They are adjacent in
 * the run queue, and the batch goes when the last has had its turn, or after CLF_HOLD_NS. */
#ifndef CLF_IO_BATCH_H
#define CLF_IO_BATCH_H

#include "base/compiler.h"
#include "io/ring.h"

#define CLF_HOLD_NS (50 * CLF_MICROSECOND)

enum {
    CLF_BATCH_MAX = 64,
    /* Beyond this, a batch of receives would push each other's data out of the cache. */
    CLF_BATCHED_BYTES_MAX = 64 << 10,
};

struct clf_io_poller;

/* A transfer, on the stack of the pinned fiber that waits for it. */
struct clf_batched {
    struct clf_task *task;
    const struct clf_operation *operation;
    int result; /* -EAGAIN unless it was made */
    bool is_in_round;
};

struct clf_batch {
    struct clf_ring *ring; /* NULL until a poll finds several receives, and on the epoll back end */
    bool is_ruled_out;     /* there will be no ring */
    unsigned transfer_count, watch_count;

    unsigned round_left;            /* fibers of the round that have yet to begin their turns */
    const struct clf_task *in_turn; /* the latest that has */
    int64_t hold_ends;
    unsigned unheld_sends; /* this many must pass before another is held */

    struct clf_batched *transfers[CLF_BATCH_MAX]; /* receives during a poll, otherwise sends */
    int watches[CLF_BATCH_MAX];
    struct clf_ring_call calls[2 * CLF_BATCH_MAX];
};

/* These two return false if the caller must do without the batch. */
static inline bool clf__batch_add_watch(struct clf_batch *batch, int fd)
{
    if (!batch->ring || batch->watch_count == CLF_BATCH_MAX)
        return false;
    batch->watches[batch->watch_count++] = fd;
    return true;
}

/* The receive's fiber has been claimed, and clf__batch_receive will wake it. */
static inline bool clf__batch_add_receive(struct clf_batch *batch, struct clf_batched *receive)
{
    if (batch->is_ruled_out || batch->transfer_count == CLF_BATCH_MAX)
        return false;
    batch->transfers[batch->transfer_count++] = receive;
    return true;
}

/* Makes the receives that a poll has added, and the watches. Wakes the receivers, and returns how
 * many other fibers it woke. */
unsigned clf__batch_receive(struct clf_io_poller *poller, bool starts_round);

/* A fiber of the round calls this as soon as it runs. */
void clf__batch_begin_turn(struct clf_io_poller *poller, const struct clf_task *self);

/* Comes before every send by a fiber. Returns its result, or -EAGAIN if the caller must make it.
 * Only a send that `may_wait` is ever batched. */
ssize_t clf__batch_send(struct clf_io_poller *poller, struct clf_task *self,
                        const struct clf_operation *operation, bool may_wait);

/* Whether it holds sends that may wait no longer. */
bool clf__batch_is_due(const struct clf_batch *batch);

/* Makes the sends and watches, and returns how many fibers that woke. */
unsigned clf__batch_submit(struct clf_io_poller *poller);

/* The result of a transfer that was made. */
ssize_t clf__batched_result(const struct clf_batched *transfer);

#endif
