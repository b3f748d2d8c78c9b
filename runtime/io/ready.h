/* Waiting for readiness, by edge-triggered epoll.
 *
 * A fiber waits through its own worker's set, and only that thread delivers the set's events. So
 * no edge can pass between a call's EAGAIN and its park, and no wake crosses workers.
 *
 * A descriptor stays in the set, which saves a system call on each wait. But a plain close takes
 * it out unseen, and the next file with that number would wait for ever. So we ask the kernel
 * again when another fiber waits on the number, and when a wait has lasted half a second. If that
 * last check ever finds a stale number, we ask before every wait from then on. */
#ifndef CLF_IO_READY_H
#define CLF_IO_READY_H

#include "io/descriptor.h"
#include "io/poller.h"

/* One call's hold on a descriptor. */
struct clf_io_call {
    struct clf_task *self;
    struct clf_descriptor *descriptor;
    int fd;
    clf_deadline deadline;
};

/* Returns 0, and then clf__descriptor_leave must follow; or -ECANCELED, -EBADF or -ENOMEM. */
static inline int clf__io_call_begin(struct clf_io_call *call, int fd, clf_deadline deadline)
{
    *call = (struct clf_io_call){.self = clf__task_self(), .fd = fd, .deadline = deadline};
    int error = clf__io_begin(call->self);
    return error ? error : clf__descriptor_enter(fd, &call->descriptor);
}

/* Waits for POLLIN or POLLOUT, after a call that would have blocked. 0 means to try it again. */
int clf__ready_wait(const struct clf_io_call *call, short event);

/* In place of that wait where no event would tell of room: in the backlog or the queue of a Unix
 * socket that ours is not connected to. *pause starts at 0, and grows with each call. */
int clf__ready_pause(const struct clf_io_call *call, int64_t *pause);

/* A short read has emptied a TCP socket, so the next one should wait before it tries. That saves
 * a request its one failing system call. */
void clf__ready_note_short_read(const struct clf_io_call *call);
bool clf__ready_is_drained(const struct clf_io_call *call);

/* Returns how many fibers the event woke. */
unsigned clf__ready_deliver(struct clf_io_poller *poller, int fd, uint32_t events);

/* What a waiter on a descriptor waits for. poll and epoll give events the same values. */
struct clf_interest {
    const struct clf_io_poller *poller;
    uint32_t events;
};

/* Makes sure that the poller's set has the descriptor. Returns 0, or -EPERM if it is a file. */
int clf__ready_watch(const struct clf_io_poller *poller, struct clf_descriptor *descriptor, int fd);

/* poll, for a plain thread. It returns at times without cause, since no close can wake it. */
int clf__ready_poll_thread(struct pollfd *fds, size_t count, clf_deadline deadline);

#endif
