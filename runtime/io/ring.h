/* The io_uring back end. Operations are queued, and submitted together when the worker next polls
 * for I/O. A fiber stays on its worker until its operation's completion has been seen, even after a
 * timeout or a cancel: until then the kernel may use its buffers. */
#ifndef CLF_IO_RING_H
#define CLF_IO_RING_H

#include "io/operation.h"
#include "io/ready.h"

struct clf_ring;

/* On NULL, `why_not` says what is missing or was refused. */
struct clf_ring *clf__ring_create(unsigned depth, char *why_not, size_t size);
void clf__ring_destroy(struct clf_ring *ring);

/* Carries out an operation. A timeout, a cancel or a close can end one on a socket, but one on a
 * file always runs to completion. */
ssize_t clf__ring_perform(struct clf_ring *ring, const struct clf_io_call *call,
                          const struct clf_operation *operation);

bool clf__ring_is_busy(const struct clf_ring *ring);

/* Submits, and waits for a completion or for the epoll set to have events. */
void clf__ring_wait(struct clf_ring *ring, int epoll, int64_t nanoseconds);

/* Wakes the fibers whose operations are complete, and returns how many. */
unsigned clf__ring_deliver(struct clf_ring *ring, struct clf_worker *here, bool *epoll_is_ready);

#endif
