/* Waiting for readiness, by edge-triggered epoll.
 *
 * A fiber waits through its own worker's epoll set, and only that thread delivers the set's events.
 * So no edge can pass between a call's EAGAIN and its park, and no wake crosses workers.
 *
 * A descriptor stays in the set between waits, and a wait normally *trusts* that it is still there,
 * which saves a system call. But a plain close removes it without our knowledge, and a wait on the
 * next file with that number would never end. So we register it again whenever a different fiber
 * waits on the number, and when a trusting wait has lasted half a second. If that timeout ever
 * finds the descriptor missing, no wait in the process is trusting from then on. */
#ifndef CLF_IO_READY_H
#define CLF_IO_READY_H

#include "io/descriptor.h"
#include "io/poller.h"

/* An I/O call in progress, which counts as a user of its descriptor. */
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

/* Sleeps briefly, in place of that wait, where epoll would never report readiness: for room in the
 * backlog or receive queue of a Unix socket that ours is not connected to. *pause starts at 0, and
 * grows with each call. */
int clf__ready_pause(const struct clf_io_call *call, int64_t *pause);

/* A short read has emptied a TCP socket, so the next read should wait for input before it tries.
 * That saves each request the one system call that would fail with EAGAIN. */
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

/* poll, for a plain thread. clf_close cannot wake it, so it also returns every 50 ms, for the
 * caller to check for a close. */
int clf__ready_poll_thread(struct pollfd *fds, size_t count, clf_deadline deadline);

#endif
