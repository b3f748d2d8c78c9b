/* A worker's io_uring. It makes the calls of a batch (see batch.h), and operations on files. Those
 * are queued, and submitted together when the worker next polls for I/O. */
#ifndef CLF_IO_RING_H
#define CLF_IO_RING_H

#include "io/descriptor.h"
#include "io/operation.h"

#include <sys/epoll.h>

struct clf_ring;

/* On NULL, `why_not` says what is missing or was refused. */
struct clf_ring *clf__ring_create(unsigned depth, char *why_not, size_t size);

/* The thread that used the ring has ended. */
void clf__ring_destroy(struct clf_ring *ring);

/* In place of that, where the calling thread used the ring and lives on. Some milliseconds after a
 * ring is closed, the kernel interrupts each thread that used it, and a call such as epoll_wait
 * then fails with EINTR. So the ring is kept for the thread's next use, until the thread ends. */
void clf__ring_put_away(struct clf_ring *ring);

/* Carries out an operation on a file, which always runs to completion. The fiber must be
 * pinned. */
ssize_t clf__ring_perform(struct clf_ring *ring, struct clf_task *self,
                          const struct clf_descriptor *descriptor,
                          const struct clf_operation *operation);

/* A system call that cannot block. */
struct clf_ring_call {
    const struct clf_operation *operation; /* on a socket; or NULL for EPOLL_CTL_MOD with `watch` */
    struct epoll_event watch;
    int result; /* -EAGAIN if it was not made */
};

/* Makes the calls in order, and returns once all have their results: false if the kernel now
 * refuses the ring for good. It may wake fibers whose operations on files are complete. */
bool clf__ring_make_calls(struct clf_ring *ring, int epoll, struct clf_ring_call *calls,
                          unsigned count, struct clf_worker *here);

/* Whether it has operations on files in progress. */
bool clf__ring_is_busy(const struct clf_ring *ring);

/* Submits, and waits for a completion or for the epoll set to have events. */
void clf__ring_wait(struct clf_ring *ring, int epoll, int64_t nanoseconds);

/* Wakes the fibers whose operations are complete, and returns how many. */
unsigned clf__ring_deliver(struct clf_ring *ring, struct clf_worker *here, bool *epoll_is_ready);

#endif
