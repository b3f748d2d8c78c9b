#include "io/batch.h"

#include "base/clock.h"
#include "io/ready.h"
#include "io/system.h"

/* A turn cannot be foreseen or cut short, so a long one makes the held sends late. The worker then
 * holds none for a while: where long turns are common, few answers ever wait for one. */
#define LATE_NS (500 * CLF_MICROSECOND)
enum {
    UNHELD_SENDS_AFTER_LATE = 1024
};

/* ThreadSanitizer treats I/O through libc as synchronisation. It cannot see the ring's, so that is
 * reported as a release and an acquire of this address. */
static char any_io;

ssize_t clf__batched_result(const struct clf_batched *transfer)
{
    clf__race_acquire(&any_io);
    return transfer->result;
}

static void make_directly(const struct clf_io_poller *poller, struct clf_ring_call *call)
{
    call->result = call->operation ? (int)clf__operation_call(call->operation)
                                   : CLF_SYSCALL(epoll_ctl, poller->epoll, EPOLL_CTL_MOD,
                                                 call->watch.data.fd, &call->watch);
}

/* The kernel's work has pushed the fiber out of the cache, and it is about to run. */
static void prefetch_frames(const struct clf_batched *transfer)
{
    const clf_fiber *fiber = clf__fiber_of(transfer->task);
    __builtin_prefetch(fiber->coro, 1);
    __builtin_prefetch(&fiber->timer, 1);
    for (int offset = -256; offset <= 512; offset += 64)
        __builtin_prefetch((const char *)transfer + offset, 1);
}

/* Makes all that the batch holds, empties it, and returns how many fibers that woke. */
static unsigned make_calls(struct clf_io_poller *poller)
{
    struct clf_batch *batch = &poller->batch;
    unsigned transfers = batch->transfer_count, count = transfers + batch->watch_count;
    struct clf_ring_call *calls = batch->calls;
    for (unsigned i = 0; i < transfers; i++)
        calls[i].operation = batch->transfers[i]->operation;
    for (unsigned i = transfers; i < count; i++)
        calls[i] =
            (struct clf_ring_call){.watch = clf__ready_event_for(batch->watches[i - transfers])};
    batch->transfer_count = batch->watch_count = 0;

    if (count == 1) {
        make_directly(poller, calls);
    } else if (!clf__ring_make_calls(batch->ring, poller->epoll, calls, count, poller->worker)) {
        clf__poller_give_up_ring(poller);
        batch->ring = NULL;
        batch->is_ruled_out = true;
    }
    for (unsigned i = 0; i < transfers; i++) {
        batch->transfers[i]->result = calls[i].result;
        prefetch_frames(batch->transfers[i]);
        clf__wake(batch->transfers[i]->task, poller->worker);
    }
    unsigned woken = transfers;
    for (unsigned i = transfers; i < count; i++)
        if (CLF_UNLIKELY(calls[i].result != 0))
            woken += clf__ready_watch_failed(poller, calls[i].watch.data.fd);
    return woken;
}

unsigned clf__batch_receive(struct clf_io_poller *poller, bool starts_round)
{
    struct clf_batch *batch = &poller->batch;
    if (CLF_UNLIKELY(!batch->ring) && batch->transfer_count > 1) {
        batch->ring = clf__poller_ring(poller, CLF_IO_SOCKETS);
        batch->is_ruled_out = !batch->ring;
    }
    if (!batch->ring || (batch->transfer_count < 2 && batch->watch_count == 0)) {
        for (unsigned i = 0; i < batch->transfer_count; i++)
            clf__wake(batch->transfers[i]->task, poller->worker);
        batch->transfer_count = 0;
        return 0;
    }
    if (starts_round) {
        batch->round_left = batch->transfer_count;
        batch->in_turn = NULL;
        for (unsigned i = 0; i < batch->transfer_count; i++)
            batch->transfers[i]->is_in_round = true;
    }
    unsigned counted = batch->transfer_count;
    return make_calls(poller) - counted;
}

void clf__batch_begin_turn(struct clf_io_poller *poller, const struct clf_task *self)
{
    struct clf_batch *batch = &poller->batch;
    /* If the previous fiber's send was held, that has only just looked at the clock. */
    bool is_timely = !batch->in_turn;
    batch->in_turn = self;
    batch->round_left--;
    if (batch->transfer_count == 0)
        batch->hold_ends = clf__now() + CLF_HOLD_NS;
    else if (batch->round_left == 0 || (!is_timely && clf__now() >= batch->hold_ends))
        clf__worker_poll_soon(poller->worker);
}

static bool can_hold(struct clf_batch *batch, const struct clf_task *self)
{
    if (batch->in_turn != self || (batch->round_left == 0 && batch->transfer_count == 0))
        return false;
    if (CLF_UNLIKELY(batch->unheld_sends > 0)) {
        batch->unheld_sends--;
        return false;
    }
    return batch->ring && clf__now() < batch->hold_ends;
}

static bool holds_send_on(const struct clf_batch *batch, int fd)
{
    for (unsigned i = 0; i < batch->transfer_count; i++)
        if (batch->transfers[i]->operation->fd == fd)
            return true;
    return false;
}

ssize_t clf__batch_send(struct clf_io_poller *poller, struct clf_task *self,
                        const struct clf_operation *operation, bool may_wait)
{
    struct clf_batch *batch = &poller->batch;
    if (!may_wait || !can_hold(batch, self)) {
        /* Sends on one socket go out in the order of their calls. */
        if (CLF_UNLIKELY(holds_send_on(batch, operation->fd)))
            clf__batch_submit(poller);
        else if (batch->transfer_count > 0)
            clf__worker_poll_soon(poller->worker);
        return -EAGAIN;
    }
    struct clf_batched send = {.task = self, .operation = operation};
    batch->transfers[batch->transfer_count++] = &send; /* a round fits, and each adds only one */
    batch->in_turn = NULL;
    poller->streak = 0;
    clf__race_release(&any_io);
    self->shields++;
    clf__task_arm(self, CLF_WAIT_WRITE, clf__descriptor_find(operation->fd), CLF_FOREVER);
    clf__park(self, CLF_FOREVER);
    self->shields--;
    return send.result;
}

bool clf__batch_is_due(const struct clf_batch *batch)
{
    return batch->transfer_count > 0 && (batch->round_left == 0 || clf__now() >= batch->hold_ends);
}

unsigned clf__batch_submit(struct clf_io_poller *poller)
{
    struct clf_batch *batch = &poller->batch;
    if (batch->transfer_count + batch->watch_count == 0)
        return 0;
    if (batch->transfer_count > 0 && clf__now() >= batch->hold_ends + LATE_NS)
        batch->unheld_sends = UNHELD_SENDS_AFTER_LATE;
    for (unsigned i = 0; i < batch->transfer_count; i++)
        clf__task_claim(batch->transfers[i]->task, 0); /* nothing else can end that wait */
    return make_calls(poller);
}
