/* Reading and writing any descriptor at its own position.
 *
 * A descriptor is tried as a socket first, since MSG_DONTWAIT makes one call non-blocking without
 * changing the descriptor's flags. If it is something else, the kernel answers ENOTSOCK. */
#include "base/compiler.h"
#include "base/iovec.h"
#include "io/device.h"
#include "io/file.h"
#include "io/pipe.h"
#include "io/system.h"

#include <limits.h>
#include <sys/stat.h>

struct transfer {
    struct clf_io_call call;
    bool writes;
    bool needs_socket; /* send and recv, as opposed to write and read */
    int flags;
    size_t control_room; /* the original msg_controllen, which recvmsg overwrites */
    bool has_only_data;  /* its message is the library's own, with no address or control data */
    bool is_file;        /* set once the descriptor turns out to be one */
};

static bool is_to_unix_address(const struct msghdr *message)
{
    const struct sockaddr *address = message->msg_name;
    return address && message->msg_namelen >= sizeof(sa_family_t) && address->sa_family == AF_UNIX;
}

static __attribute__((noinline)) ssize_t by_readiness(struct clf_io_call *call,
                                                      struct clf_operation *operation)
{
    bool writes = operation->kind == CLF_SEND_MESSAGE;
    ssize_t result = clf__operation_call(operation);
    /* TCP Fast Open has begun to connect, and could send no data with its SYN. */
    if ((result == -EINPROGRESS || result == -EALREADY) && !(operation->flags & MSG_DONTWAIT)) {
        operation->flags &= ~MSG_FASTOPEN;
        result = -EAGAIN;
    }
    for (int64_t pause = 0; result == -EAGAIN && !(operation->flags & MSG_DONTWAIT);) {
        result = writes && is_to_unix_address(operation->message)
                     ? clf__ready_pause(call, &pause)
                     : clf__ready_wait(call, writes ? POLLOUT : POLLIN);
        if (result)
            return result;
        result = clf__operation_call(operation);
    }
    return result;
}

CLF_SWITCHES ssize_t on_socket(struct transfer *transfer, struct msghdr *message, bool is_plain)
{
    struct clf_io_call *call = &transfer->call;
    struct clf_operation operation = {
        .kind = transfer->writes ? CLF_SEND_MESSAGE : CLF_RECEIVE_MESSAGE,
        .fd = call->fd,
        .flags = transfer->writes ? transfer->flags | MSG_NOSIGNAL : transfer->flags & ~MSG_WAITALL,
        .is_plain = is_plain,
        .message = message};
    struct clf_worker *worker = call->self->worker;
    bool is_usual = transfer->has_only_data && !(transfer->flags & ~(MSG_NOSIGNAL | MSG_MORE));
    if (worker && !transfer->writes && is_usual &&
        (operation.length = (int64_t)clf__message_size(message)) > 0)
        return clf__ready_receive(call, &operation);
    struct clf_io_poller *poller = worker ? (struct clf_io_poller *)CLF_PEEK(worker->poller) : NULL;
    ssize_t result = poller && transfer->writes
                         ? clf__batch_send(poller, call->self, &operation,
                                           is_usual && call->deadline.nanoseconds > 0)
                         : -EAGAIN;
    return result == -EAGAIN || result == -EINPROGRESS ? by_readiness(call, &operation) : result;
}

static __attribute__((noinline)) ssize_t on_anything_else(struct transfer *transfer,
                                                          struct msghdr *message, bool is_plain)
{
    struct clf_io_call *call = &transfer->call;
    int type = clf__file_type(call->fd);
    if (type < 0)
        return type;
    CLF_POKE(call->descriptor->is_not_socket, type != S_IFSOCK);
    if (type == S_IFSOCK)
        return on_socket(transfer, message, is_plain);
    struct clf_operation operation = {.kind = transfer->writes ? CLF_WRITE_FILE : CLF_READ_FILE,
                                      .fd = call->fd,
                                      .is_plain = is_plain,
                                      .message = message,
                                      .offset = CLF_AT_POSITION};
    if (type == S_IFCHR) {
        operation.length = message->msg_iov ? (int64_t)clf__message_size(message) : 0;
        return clf__device_perform(call, &operation);
    }
    transfer->is_file = type == S_IFREG || type == S_IFBLK || type == S_IFDIR;
    return transfer->is_file ? clf__file_perform(call, &operation)
                             : clf__pipe_perform(call, operation);
}

/* Makes one transfer, which may be partial. */
CLF_SWITCHES ssize_t step(struct transfer *transfer, struct msghdr *message, bool is_plain)
{
    ssize_t result = -ENOTSOCK;
    if (transfer->needs_socket || !CLF_PEEK(transfer->call.descriptor->is_not_socket))
        result = on_socket(transfer, message, is_plain);
    if (CLF_UNLIKELY(result == -ENOTSOCK) && !transfer->needs_socket)
        result = on_anything_else(transfer, message, is_plain);
    return result;
}

static bool brought_descriptors(struct msghdr *message)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part))
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS)
            return true;
    return false;
}

/* Waits for input, and leaves it unread. False if the wait failed, or the connection has. */
static bool has_more(struct transfer *transfer)
{
    struct pollfd input = {transfer->call.fd, POLLIN, 0};
    for (;;) {
        CLF_SYSCALL(ppoll, &input, 1, &(struct timespec){0});
        if ((input.revents & POLLNVAL) ||
            (input.revents & (POLLERR | POLLHUP)) == (POLLERR | POLLHUP))
            return false;
        if (input.revents)
            return true;
        if ((transfer->flags & MSG_DONTWAIT) || clf__ready_wait(&transfer->call, POLLIN) != 0)
            return false;
    }
}

/* A later step of MSG_WAITALL. As in the kernel, it stops once descriptors have been received. It
 * also stops at a pending error, found by polling: a receive would clear the error, and the next
 * call would then mistake a reset for the end of the stream. */
static ssize_t receive_more(struct transfer *transfer, struct msghdr *message, struct msghdr *rest)
{
    if (brought_descriptors(message) || !has_more(transfer))
        return 0;
    rest->msg_control = message->msg_control;
    rest->msg_controllen = transfer->control_room;
    ssize_t result = step(transfer, rest, false);
    if (result > 0) {
        message->msg_controllen = rest->msg_controllen;
        message->msg_flags |= rest->msg_flags;
    }
    return result;
}

/* After `moved` bytes of the message, moves the rest, and returns the count in all. The caller's
 * vector stays as it is. An error that stops it is left for the next call to meet. */
static __attribute__((noinline)) ssize_t finish(struct transfer *transfer, struct msghdr *message,
                                                size_t moved)
{
    struct clf_iovec_rest rest = clf__iovec_rest(message);
    struct msghdr next;
    transfer->flags &= ~MSG_FASTOPEN; /* the first step has connected */
    while (clf__iovec_advance(&rest, moved, &next) && clf__io_begin(transfer->call.self) == 0) {
        ssize_t result = transfer->writes ? step(transfer, &next, next.msg_iovlen == 1)
                                          : receive_more(transfer, message, &next);
        if (result <= 0)
            break;
        moved = (size_t)result;
    }
    return (ssize_t)rest.moved;
}

CLF_SWITCHES ssize_t run(struct transfer *transfer, int fd, struct msghdr *message, bool is_plain,
                         clf_deadline deadline)
{
    ssize_t result = clf__io_call_begin(&transfer->call, fd, deadline);
    if (CLF_UNLIKELY(result))
        return result;
    result = step(transfer, message, is_plain);
    bool is_whole = is_plain && (size_t)result == message->msg_iov->iov_len;
    if (result > 0 && !is_whole && !transfer->is_file &&
        (transfer->writes ||
         ((transfer->flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && clf__is_stream(fd))))
        result = finish(transfer, message, (size_t)result);
    clf__io_call_end(&transfer->call);
    /* The kernel tells of a reset only once, and gives later writes EPIPE. */
    return transfer->writes && result == -ECONNRESET ? -EPIPE : result;
}

static bool has_room(const struct iovec *pieces, int count)
{
    while (pieces && count > 0 && pieces[count - 1].iov_len == 0)
        count--;
    return count > 0;
}

CLF_SWITCHES ssize_t run_vector(struct transfer *transfer, int fd, const struct iovec *pieces,
                                int count, clf_deadline deadline)
{
    if (count < 0 || count > IOV_MAX)
        return -EINVAL;
    /* recv would wait for data, and drop a datagram, where read returns at once. */
    if (!transfer->writes && !transfer->needs_socket && !has_room(pieces, count)) {
        int type = clf_cancelled() ? -ECANCELED : clf__file_type(fd);
        return type < 0 ? type : 0;
    }
    struct msghdr message = {.msg_iov = (struct iovec *)(uintptr_t)pieces,
                             .msg_iovlen = (size_t)count};
    transfer->has_only_data = pieces != NULL;
    return run(transfer, fd, &message, clf__is_one_buffer(&message), deadline);
}

#define READING (&(struct transfer){.writes = false})
#define WRITING (&(struct transfer){.writes = true})
/* recv never waits for the error queue, or for urgent data. */
#define RECEIVING(with)                       \
    (&(struct transfer){.needs_socket = true, \
                        .flags = (with) | ((with) & (MSG_ERRQUEUE | MSG_OOB) ? MSG_DONTWAIT : 0)})
#define SENDING(with) (&(struct transfer){.writes = true, .needs_socket = true, .flags = (with)})
#define ONE_PIECE(buffer, size) (&(struct iovec){(void *)(uintptr_t)(buffer), (size)})

ssize_t clf_read(int fd, void *buffer, size_t size, clf_deadline deadline)
{
    return run_vector(READING, fd, ONE_PIECE(buffer, size), 1, deadline);
}

ssize_t clf_readv(int fd, const struct iovec *pieces, int count, clf_deadline deadline)
{
    return run_vector(READING, fd, pieces, count, deadline);
}

ssize_t clf_recv(int fd, void *buffer, size_t size, int flags, clf_deadline deadline)
{
    return run_vector(RECEIVING(flags), fd, ONE_PIECE(buffer, size), 1, deadline);
}

ssize_t clf_recvmsg(int fd, struct msghdr *message, int flags, clf_deadline deadline)
{
    if (!message)
        return -EFAULT;
    struct transfer *transfer = RECEIVING(flags);
    transfer->control_room = message->msg_controllen;
    return run(transfer, fd, message, false, deadline);
}

ssize_t clf_write(int fd, const void *buffer, size_t size, clf_deadline deadline)
{
    return run_vector(WRITING, fd, ONE_PIECE(buffer, size), 1, deadline);
}

ssize_t clf_writev(int fd, const struct iovec *pieces, int count, clf_deadline deadline)
{
    return run_vector(WRITING, fd, pieces, count, deadline);
}

ssize_t clf_send(int fd, const void *buffer, size_t size, int flags, clf_deadline deadline)
{
    return run_vector(SENDING(flags), fd, ONE_PIECE(buffer, size), 1, deadline);
}

ssize_t clf_sendmsg(int fd, const struct msghdr *message, int flags, clf_deadline deadline)
{
    return message ? run(SENDING(flags), fd, (struct msghdr *)(uintptr_t)message, false, deadline)
                   : -EFAULT;
}
