#include "base/clock.h"
#include "base/compiler.h"
#include "base/message.h"
#include "io/ring_state.h"

#include <limits.h>

/* Values of user_data that are not the address of a request. */
#define IGNORED 0
#define EPOLL_READY 2
#define IS_CALL 1 /* added to the address of a clf_ring_call */

/* An operation on a file. It is on the stack of the fiber that waits for it. */
struct request {
    struct clf_task *task;
    int result;
};

/* A timeout, a signal, a full completion queue or a lack of memory. */
static bool is_temporary(int error)
{
    return error == -ETIME || error == -EINTR || error == -EBUSY || error == -EAGAIN ||
           error == -ENOMEM;
}

static void require_usable(const struct clf_ring *ring, int result)
{
    if (CLF_UNLIKELY(result < 0 && !is_temporary(result)))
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

/* Yields until the worker has made room. The fiber is pinned, so the ring stays its own. */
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
    int fd = operation->fd, flags = operation->flags | MSG_DONTWAIT;
    uint64_t offset = (uint64_t)operation->offset;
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

ssize_t clf__ring_perform(struct clf_ring *ring, struct clf_task *self,
                          const struct clf_descriptor *descriptor,
                          const struct clf_operation *operation)
{
    struct request request = {.task = self};
    struct io_uring_sqe *entry = take_entry(ring);
    describe(entry, operation);
    io_uring_sqe_set_data(entry, &request);
    ring->requests++;
    self->shields++;
    clf__task_arm(self, CLF_WAIT_FILE, descriptor, CLF_FOREVER);
    clf__park(self, CLF_FOREVER);
    self->shields--;
    return request.result;
}

/* Turns the calls that the kernel has not taken into entries that do nothing. */
static void withdraw_calls(struct clf_ring *ring)
{
    const struct io_uring_sq *queue = &ring->uring.sq;
    for (unsigned i = *queue->khead; i != queue->sqe_tail; i++) {
        struct io_uring_sqe *entry = &queue->sqes[i & queue->ring_mask];
        if (entry->user_data & IS_CALL) {
            *entry = (struct io_uring_sqe){.opcode = IORING_OP_NOP, .user_data = IGNORED};
            ring->calls--;
        }
    }
}

/* Submits all that is queued, and waits for the calls among it. Returns 0, or why some were
 * withdrawn. */
static int finish_calls(struct clf_ring *ring, struct clf_worker *here)
{
    int error = 0;
    while (!error && io_uring_sq_ready(&ring->uring) > 0) {
        int taken = io_uring_submit(&ring->uring);
        error = taken > 0 ? 0 : taken < 0 ? taken : -EAGAIN;
    }
    if (CLF_UNLIKELY(error))
        withdraw_calls(ring);
    /* They are complete by now, unless the completion queue overflowed, or the kernel gave a watch
     * to a thread because another held the epoll set's lock. */
    for (;;) {
        struct io_uring_cqe *first;
        clf__ring_deliver(ring, here, &(bool){false}); /* the next wait polls the set again */
        if (CLF_LIKELY(ring->calls == 0))
            return error;
        require_usable(ring, io_uring_wait_cqe(&ring->uring, &first));
    }
}

bool clf__ring_make_calls(struct clf_ring *ring, int epoll, struct clf_ring_call *calls,
                          unsigned count, struct clf_worker *here)
{
    struct clf_ring_call *call, *end = calls + count;
    int error = 0;
    for (call = calls; call < end; call++)
        call->result = -EAGAIN;
    for (call = calls; call < end && !error; error = finish_calls(ring, here)) {
        for (struct io_uring_sqe *entry; call < end && (entry = io_uring_get_sqe(&ring->uring));
             call++) {
            if (call->operation)
                describe_transfer(entry, call->operation);
            else
                io_uring_prep_epoll_ctl(entry, epoll, call->watch.data.fd, EPOLL_CTL_MOD,
                                        &call->watch);
            io_uring_sqe_set_data64(entry, (uintptr_t)call + IS_CALL);
            ring->calls++;
        }
    }
    return !error || is_temporary(error);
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

void clf__ring_stop_polling(struct clf_ring *ring)
{
    struct io_uring_sqe *entry = ring->polls_epoll ? try_entry(ring) : NULL;
    if (!entry)
        return;
    io_uring_prep_cancel64(entry, EPOLL_READY, 0);
    io_uring_sqe_set_data64(entry, IGNORED);
    for (int result = 0; ring->polls_epoll && (result >= 0 || is_temporary(result));) {
        result = io_uring_submit_and_wait(&ring->uring, 1);
        clf__ring_deliver(ring, NULL, &(bool){false});
    }
}

static void complete(struct request *request, int result, struct clf_worker *here)
{
    struct clf_task *task = request->task;
    request->result = result;
    clf__task_claim(task, 0); /* nothing else can end that wait */
    clf__wake(task, here);
}

unsigned clf__ring_deliver(struct clf_ring *ring, struct clf_worker *here, bool *epoll_is_ready)
{
    struct io_uring_cqe *completion;
    unsigned head, seen = 0, woken = 0;
    io_uring_for_each_cqe(&ring->uring, head, completion)
    {
        seen++;
        if (completion->user_data & IS_CALL) {
            struct clf_ring_call *call = (void *)(uintptr_t)(completion->user_data - IS_CALL);
            bool was_made = completion->res != -EINTR && completion->res != -ECANCELED;
            call->result = was_made ? completion->res : -EAGAIN;
            ring->calls--;
        } else if (completion->user_data == EPOLL_READY) {
            ring->polls_epoll = false;
            *epoll_is_ready = true;
        } else if (completion->user_data != IGNORED) {
            complete(io_uring_cqe_get_data(completion), completion->res, here);
            ring->requests--;
            woken++;
        }
    }
    io_uring_cq_advance(&ring->uring, seen);
    return woken;
}
