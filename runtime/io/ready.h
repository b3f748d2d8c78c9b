/* Waiting for readiness, by edge-triggered epoll. Both back ends wait this way for everything but
 * files.
 *
 * A fiber waits through its own worker's epoll set, and only that thread delivers the set's events.
 * So no edge can pass between a call's EAGAIN and its park, and no wake crosses workers. The
 * exception is a shared poller, for which see clf__ready_park.
 *
 * A descriptor stays in the set between calls, but a plain close removes it without our knowledge.
 * So each call *watches* its descriptor anew before its first wait, with epoll_ctl. That also makes
 * the kernel report whatever is ready already, so the first wait may come before the first try. */
#ifndef CLF_IO_READY_H
#define CLF_IO_READY_H

#include "io/descriptor.h"
#include "io/operation.h"
#include "io/poller.h"
#include "io/thread_wait.h"

/* An I/O call in progress, which counts as a user of its descriptor. */
struct clf_io_call {
    struct clf_task *self;
    struct clf_descriptor *descriptor;
    clf_deadline deadline; /* CLF_NO_WAIT once a wait has reached it */
    uint64_t watched_in;   /* the poller's epoch when the call watched its descriptor, or 0 */
    int fd;
    bool awaits_output; /* it is counted in the descriptor's `output_waits` */
    /* These two are for a plain thread: see thread_wait.h. */
    bool was_cancellable;
    int edges; /* an edge-triggered epoll set of the call's own, an error, or 0 */
};

/* Makes the call a user of its descriptor. Returns 0, -EBADF or -ENOMEM. */
static inline int clf__io_call_enter(struct clf_io_call *call)
{
    if (CLF_UNLIKELY(!call->self->worker))
        return clf__thread_call_enter(call);
    return clf__descriptor_enter(call->fd, &call->descriptor);
}

/* Returns 0, and then clf__io_call_end must follow; or -ECANCELED, -EBADF or -ENOMEM. */
static inline int clf__io_call_begin(struct clf_io_call *call, int fd, clf_deadline deadline)
{
    *call = (struct clf_io_call){.self = clf__task_self(), .fd = fd, .deadline = deadline};
    int error = clf__io_begin(call->self);
    return error ? error : clf__io_call_enter(call);
}

static inline void clf__io_call_end(const struct clf_io_call *call)
{
    if (CLF_UNLIKELY(call->awaits_output))
        call->descriptor->output_waits--;
    clf__descriptor_leave(call->descriptor);
    if (CLF_UNLIKELY(call->was_cancellable || call->edges))
        clf__thread_call_end(call);
}

/* A wait has reached *deadline. What it waited for may have come since the caller last tried, so
 * the first time this returns 0, for one more try. After that it returns -ETIMEDOUT. */
static inline int clf__last_try(clf_deadline *deadline)
{
    bool has_had_it = deadline->nanoseconds <= 0;
    *deadline = CLF_NO_WAIT;
    return has_had_it ? -ETIMEDOUT : 0;
}

/* Waits for POLLIN or POLLOUT, after a try that would have blocked. 0 means to try again. A wait
 * that reaches the deadline returns 0 too, since the event may have come while the worker was busy.
 * The next then returns -ETIMEDOUT. */
int clf__ready_wait(struct clf_io_call *call, short event);

/* Sleeps briefly, in place of that wait, where epoll would never report readiness: for room in the
 * backlog or receive queue of a Unix socket that ours is not connected to. *pause starts at 0, and
 * grows with each call. */
int clf__ready_pause(struct clf_io_call *call, int64_t *pause);

/* Carries out a receive that has no flags, address or control data, waiting until it can. */
ssize_t clf__ready_receive(struct clf_io_call *call, const struct clf_operation *operation);

/* What a waiter on a descriptor waits for. poll and epoll give events the same values. */
struct clf_interest {
    const struct clf_io_poller *poller;
    uint32_t events;
    uint32_t reported;           /* those that epoll has reported to it */
    struct clf_batched *receive; /* what the worker may do for it when input comes, or NULL */
};

/* Ends the waits that the event is for, and returns how many. It wakes their fibers, but for those
 * whose receives it adds to the poller's batch. `here` is the calling worker. */
unsigned clf__ready_deliver(struct clf_io_poller *poller, int fd, uint32_t events,
                            struct clf_worker *here);

/* A wait's result: an event may have been missed, and its waiters are still listed. */
#define CLF_MAY_HAVE_MISSED 1

int clf__ready_park_shared(struct clf_io_poller *poller, struct clf_task *self, uint64_t epoch,
                           clf_deadline deadline);

/* Parks a fiber that has added its waiters. `epoch` was the poller's before the fiber watched.
 * Another worker may have taken an event from a shared poller since then, and found no waiter. It
 * changes the epoch before it looks for any. So either it sees the waiter, or we see the change. */
CLF_SWITCHES int clf__ready_park(struct clf_io_poller *poller, struct clf_task *self,
                                 uint64_t epoch, clf_deadline deadline)
{
    if (CLF_UNLIKELY(poller->is_shared))
        return clf__ready_park_shared(poller, self, epoch, deadline);
    return clf__park(self, deadline);
}

/* Starts to fetch what delivering those events will touch, so that the cache misses overlap. */
void clf__ready_prefetch(const struct epoll_event *events, int count);

/* Watches the call's descriptor for poll's `events`, unless the call has done so in this poller's
 * set. Returns 0, or a negative error: -EPERM if it is a file. */
int clf__ready_watch(struct clf_io_poller *poller, struct clf_io_call *call, uint32_t events);

/* Takes the descriptor out of the poller's set, unless a fiber waits for it there. */
void clf__ready_unwatch(struct clf_io_poller *poller, int fd);

/* The argument of epoll_ctl with which to watch a descriptor now. */
struct epoll_event clf__ready_event_for(int fd);

/* A watch that was left to the batch has failed. Wakes the fibers that relied on it, to find out
 * why, and returns how many. */
unsigned clf__ready_watch_failed(struct clf_io_poller *poller, int fd);

#endif
