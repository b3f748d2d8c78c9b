#include "io/ring.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/message.h"

#include <liburing.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEPTH_DEFAULT = 256,
    COMPLETIONS_PER_ENTRY = 16, /* the kernel keeps any more for later, at a cost */
};

/* Values of user_data that are not the address of a request. */
#define IGNORED 0
#define EPOLL_READY 1

/* Linux 5.11: no completion is dropped, a wait takes a timeout, and sockets need no thread. */
#define FEATURES (IORING_FEAT_NODROP | IORING_FEAT_EXT_ARG | IORING_FEAT_FAST_POLL)

struct clf_ring {
    struct io_uring uring;
    unsigned requests; /* queued or in the kernel */
    bool polls_epoll;
};

/* On the stack of the fiber that waits for it. */
struct request {
    struct clf_task *task;
    int result;
    bool is_complete, was_migratable;
};

static int set_up(struct io_uring *uring, unsigned depth, unsigned flags)
{
    struct io_uring_params parameters = {.flags = flags | IORING_SETUP_CQSIZE | IORING_SETUP_CLAMP,
                                         .cq_entries = depth * COMPLETIONS_PER_ENTRY};
    int error = io_uring_queue_init_params(depth, uring, &parameters);
    /* A seccomp filter may allow making a ring, but not using it. */
    if (!error && (error = (parameters.features & FEATURES) == FEATURES ? io_uring_get_events(uring)
                                                                        : -EOPNOTSUPP))
        io_uring_queue_exit(uring);
    return error;
}

struct clf_ring *clf__ring_create(unsigned depth, char *why_not, size_t size)
{
    if (clf__tools_include_valgrind()) {
        snprintf(why_not, size, "Valgrind cannot see what io_uring writes");
        return NULL;
    }
    depth = depth ? depth : DEPTH_DEFAULT;
    struct clf_ring *ring = calloc(1, sizeof *ring);
    /* From Linux 6.1, completions wait until we ask, and never interrupt a fiber. */
    int error = !ring ? -ENOMEM
                      : set_up(&ring->uring, depth,
                               IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                                   IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL);
    if (error == -EINVAL)
        error = set_up(&ring->uring, depth, 0);
    if (!error)
        return ring;
    snprintf(why_not, size, "io_uring %s: %s",
             error == -EPERM || error == -EACCES
                 ? "is forbidden, by seccomp or kernel.io_uring_disabled"
             : error == -ENOSYS || error == -EINVAL || error == -EOPNOTSUPP
                 ? "of Linux 5.11 or later is not available"
                 : "could not be set up",
             clf_strerror(error));
    free(ring);
    return NULL;
}

void clf__ring_destroy(struct clf_ring *ring)
{
    io_uring_queue_exit(&ring->uring);
    free(ring);
}

/* Aborts unless the failure is temporary: a timeout, a signal, a full completion queue or a lack
 * of memory. */
static void require_usable(const struct clf_ring *ring, int result)
{
    if (CLF_UNLIKELY(result < 0 && result != -ETIME && result != -EINTR && result != -EBUSY &&
                     result != -EAGAIN && result != -ENOMEM))
        clf__fatal("io_uring_enter on descriptor %d: %s", ring->uring.ring_fd,
                   clf_strerror(result));
}

static struct io_uring_sqe *try_entry(struct clf_ring *ring)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring->uring);
    if (CLF_LIKELY(entry))
        return entry;
    require_usable(ring, io_uring_submit(&ring->uring));
    return io_uring_get_sqe(&ring->uring);
}

/* Yields until the worker has made room. The fiber is pinned meanwhile, so the ring stays its
 * own. */
static struct io_uring_sqe *take_entry(struct clf_ring *ring)
{
    struct io_uring_sqe *entry;
    while (CLF_UNLIKELY(!(entry = try_entry(ring))))
        clf_yield();
    return entry;
}

static void describe_transfer(struct io_uring_sqe *entry, const struct clf_operation *operation)
{
    struct msghdr *message = operation->message;
    const struct iovec *first = message->msg_iov;
    bool is_plain = operation->is_plain && first->iov_len <= INT_MAX;
    int fd = operation->fd, flags = operation->flags;
    uint64_t offset = (uint64_t)operation->offset;
    /* A Unix socket consumes a datagram before it finds the receiver's queue full, and the ring's
     * own retry would then send an empty one. */
    if (operation->kind == CLF_SEND_MESSAGE)
        flags |= MSG_DONTWAIT;
    if (operation->kind == CLF_RECEIVE_MESSAGE && is_plain)
        io_uring_prep_recv(entry, fd, first->iov_base, first->iov_len, flags);
    else if (operation->kind == CLF_RECEIVE_MESSAGE)
        io_uring_prep_recvmsg(entry, fd, message, (unsigned)flags);
    else if (operation->kind == CLF_SEND_MESSAGE && is_plain)
        io_uring_prep_send(entry, fd, first->iov_base, first->iov_len, flags);
    else if (operation->kind == CLF_SEND_MESSAGE)
        io_uring_prep_sendmsg(entry, fd, message, (unsigned)flags);
    else if (is_plain)
        io_uring_prep_rw(operation->kind == CLF_READ_FILE ? IORING_OP_READ : IORING_OP_WRITE, entry,
                         fd, first->iov_base, (unsigned)first->iov_len, offset);
    else
        io_uring_prep_rw(operation->kind == CLF_READ_FILE ? IORING_OP_READV : IORING_OP_WRITEV,
                         entry, fd, first, (unsigned)message->msg_iovlen, offset);
}

static void describe(struct io_uring_sqe *entry, const struct clf_operation *operation)
{
    if (operation->message)
        describe_transfer(entry, operation);
    else if (operation->kind == CLF_ALLOCATE)
        io_uring_prep_fallocate(entry, operation->fd, operation->flags, operation->offset,
                                operation->length);
    else
        io_uring_prep_fsync(entry, operation->fd,
                            operation->kind == CLF_SYNC_DATA ? IORING_FSYNC_DATASYNC : 0);
}

static void await_completion(struct request *request, enum clf_wait_reason reason,
                             const void *awaited)
{
    struct clf_task *self = request->task;
    if (request->is_complete)
        return;
    self->shields++;
    clf__task_arm(self, reason, awaited, CLF_FOREVER);
    clf__park(self, CLF_FOREVER);
    self->shields--;
}

/* Whatever ends the wait, only the completion tells whether data moved. */
static int await_or_withdraw(struct clf_ring *ring, const struct clf_io_call *call,
                             struct request *request, enum clf_wait_reason reason)
{
    struct clf_waiter waiter = {.task = call->self};
    int gave_up = clf__task_arm(call->self, reason, call->descriptor, call->deadline);
    if (CLF_LIKELY(!gave_up)) {
        clf__descriptor_add_waiter(call->descriptor, &waiter);
        gave_up = clf__park(call->self, call->deadline);
        clf__descriptor_remove_waiter(call->descriptor, &waiter);
    }
    if (CLF_UNLIKELY(!request->is_complete)) {
        request->was_migratable = false; /* it must stay on this worker to queue the cancel */
        struct io_uring_sqe *entry = take_entry(ring);
        io_uring_prep_cancel(entry, request, 0);
        io_uring_sqe_set_data64(entry, IGNORED);
        await_completion(request, reason, call->descriptor);
    }
    bool nothing_moved = request->result == -ECANCELED || request->result == -EINTR;
    return !nothing_moved ? request->result : gave_up ? gave_up : -EAGAIN;
}

ssize_t clf__ring_perform(struct clf_ring *ring, const struct clf_io_call *call,
                          const struct clf_operation *operation)
{
    struct clf_task *self = call->self;
    uint8_t kind = self->kind;
    struct request request = {.task = self, .was_migratable = kind == CLF_MIGRATABLE};
    self->kind = CLF_PINNED;
    ((struct clf_io_poller *)CLF_PEEK(self->worker->poller))->streak = 0;
    struct io_uring_sqe *entry = take_entry(ring);
    describe(entry, operation);
    io_uring_sqe_set_data(entry, &request);
    ring->requests++;

    if (operation->kind == CLF_RECEIVE_MESSAGE || operation->kind == CLF_SEND_MESSAGE)
        request.result =
            await_or_withdraw(ring, call, &request,
                              operation->kind == CLF_SEND_MESSAGE ? CLF_WAIT_WRITE : CLF_WAIT_READ);
    else
        await_completion(&request, CLF_WAIT_FILE, call->descriptor);
    self->kind = kind;
    return request.result;
}

bool clf__ring_is_busy(const struct clf_ring *ring)
{
    return ring->requests > 0;
}

void clf__ring_wait(struct clf_ring *ring, int epoll, int64_t nanoseconds)
{
    struct io_uring_sqe *entry = ring->polls_epoll ? NULL : try_entry(ring);
    if (entry) {
        io_uring_prep_poll_add(entry, epoll, POLLIN);
        io_uring_sqe_set_data64(entry, EPOLL_READY);
        ring->polls_epoll = true;
    }
    struct io_uring_cqe *first;
    struct __kernel_timespec limit = {nanoseconds / CLF_SECOND, nanoseconds % CLF_SECOND};
    if (nanoseconds == 0 || !ring->polls_epoll)
        require_usable(ring, io_uring_submit_and_get_events(&ring->uring));
    else if (nanoseconds == CLF_NEVER)
        require_usable(ring, io_uring_submit_and_wait(&ring->uring, 1));
    else
        require_usable(ring,
                       io_uring_submit_and_wait_timeout(&ring->uring, &first, 1, &limit, NULL));
}

static bool complete(struct request *request, int result, struct clf_worker *here)
{
    struct clf_task *task = request->task;
    request->result = result;
    request->is_complete = true;
    /* The claim fails if the wait has already ended. The fiber then finds the result when it
     * runs. */
    if (!clf__task_claim(task, 0))
        return false;
    if (CLF_UNLIKELY(request->was_migratable)) {
        task->kind = CLF_MIGRATABLE;
        clf__task_end_wait(task);
        clf__worker_offer(here, clf__fiber_of(task), CLF_OFFER_FIFO);
    } else {
        clf__wake(task, here);
    }
    return true;
}

unsigned clf__ring_deliver(struct clf_ring *ring, struct clf_worker *here, bool *epoll_is_ready)
{
    struct io_uring_cqe *completion;
    unsigned head, seen = 0, woken = 0;
    io_uring_for_each_cqe(&ring->uring, head, completion)
    {
        seen++;
        if (completion->user_data == EPOLL_READY) {
            ring->polls_epoll = false;
            *epoll_is_ready = true;
        } else if (completion->user_data != IGNORED) {
            ring->requests--;
            woken += complete(io_uring_cqe_get_data(completion), completion->res, here);
        }
    }
    io_uring_cq_advance(&ring->uring, seen);
    return woken;
}
