#include "intercept/transfer.h"

#include "base/iovec.h"
#include "intercept/aside.h"

#include <clearfiber/io.h>

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEVICE_PAGE = 4096 /* a device may cut a longer transfer short, if it must not wait */
};

atomic_bool clf__low_water_is_used;

bool clf__blocks(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && !(flags & O_NONBLOCK);
}

int clf__socket_limits(int fd, int option, struct clf_limits *limits)
{
    struct timeval timeout;
    *limits = (struct clf_limits){0};
    if (getsockopt(fd, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof timeout}) != 0)
        return -errno;
    struct timespec length = {timeout.tv_sec, timeout.tv_usec * 1000};
    *limits =
        clf__limits(clf__deadline_in(length.tv_sec || length.tv_nsec ? &length : NULL), -EAGAIN);
    return 0;
}

int clf__socket_option(int fd, int option)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

/* The library batches a read, which reports no address, control data or flags. */
static long receive_within(int fd, struct msghdr *message, int flags, bool is_message,
                           clf_deadline deadline)
{
    if (!is_message)
        return clf_readv(fd, message->msg_iov, (int)message->msg_iovlen, deadline);
    return clf_recvmsg(fd, message, flags, deadline);
}

static long receive(int fd, struct msghdr *message, int flags, bool is_message,
                    const struct clf_limits *limits)
{
    /* These wait for a count of bytes that stay in the socket, which only the kernel can do. */
    if ((flags & (MSG_PEEK | MSG_WAITALL)) == (MSG_PEEK | MSG_WAITALL) ||
        (clf__low_water_is_used && clf__socket_option(fd, SO_RCVLOWAT) > 1))
        return SYSCALL_ASIDE(limits, recvmsg, fd, (long)message, flags);
    long result = receive_within(fd, message, flags, is_message, limits->first);
    if (result == -ECANCELED) { /* only a wait fails */
        clf_shield_begin();
        result = receive_within(fd, message, flags, is_message, CLF_NO_WAIT);
        clf_shield_end();
        return result == -ETIMEDOUT ? -ECANCELED : result;
    }
    return clf__limits_apply(limits, result);
}

long clf__receive(int fd, struct msghdr *message, int flags, bool is_message)
{
    struct clf_limits limits;
    if ((flags & (MSG_DONTWAIT | MSG_ERRQUEUE | MSG_OOB)) || !message || !clf__blocks(fd) ||
        clf__socket_limits(fd, SO_RCVTIMEO, &limits) != 0)
        return clf__outcome(NEXT(recvmsg)(fd, message, flags));
    is_message = is_message || flags || message->msg_iov->iov_len == 0;
    return receive(fd, message, flags, is_message, &limits);
}

struct output {
    int fd, flags;
    bool is_socket;
    struct msghdr message;
};

static long try_output(const struct output *output)
{
    const struct msghdr *message = &output->message;
    int flags = output->flags | MSG_DONTWAIT;
    if (!output->is_socket)
        return clf__outcome(NEXT(pwritev2)(output->fd, message->msg_iov, (int)message->msg_iovlen,
                                           CLF_AT_OWN_POSITION, RWF_NOWAIT));
    long result = clf__outcome(
        clf__is_one_buffer(message)
            ? NEXT(send)(output->fd, message->msg_iov->iov_base, message->msg_iov->iov_len, flags)
            : NEXT(sendmsg)(output->fd, message, flags));
    /* TCP_FASTOPEN_CONNECT has begun to connect, and a blocking send would wait for that. */
    return result == -EINPROGRESS && clf__blocks(output->fd) ? -EAGAIN : result;
}

static long output_aside(const struct output *output, const struct clf_limits *limits)
{
    const struct msghdr *message = &output->message;
    if (output->is_socket)
        return SYSCALL_ASIDE(limits, sendmsg, output->fd, (long)message, output->flags);
    return SYSCALL_ASIDE(limits, writev, output->fd, (long)message->msg_iov,
                         (long)message->msg_iovlen);
}

/* Goes on after a first try, until all is written. */
static long finish_output(struct output *output, long result, const struct clf_limits *limits)
{
    struct clf_iovec_rest rest = clf__iovec_rest(&output->message);
    for (unsigned false_reports = 0;;) {
        if (result > 0 && !clf__iovec_advance(&rest, (size_t)result, &output->message))
            return (long)rest.moved;
        if (result <= 0 && result != -EAGAIN)
            break;
        if (rest.moved > 0)
            output->flags |= MSG_NOSIGNAL;
        struct pollfd room = {output->fd, POLLOUT, 0};
        false_reports = result > 0 ? 0 : false_reports + 1;
        if ((result = clf__await(&room, 1, limits->first)) < 0)
            break;
        /* As the kernel does, leave a failed connection's error for the next call. */
        if (output->is_socket && rest.moved > 0 && (room.revents & POLLHUP))
            break;
        /* poll cannot tell of room in another socket's queue, nor see past an error queue. */
        result = false_reports > 2 ? output_aside(output, limits) : try_output(output);
        if (false_reports > 2 && result == -EAGAIN)
            break;
    }
    return rest.moved > 0 ? (long)rest.moved : clf__limits_apply(limits, result);
}

/* The kernel has accepted the vector, unless the result is another error than EAGAIN. */
static bool would_have_waited(const struct output *output, long result)
{
    const struct msghdr *message = &output->message;
    return (result == -EAGAIN || (result > 0 && (size_t)result < clf__message_size(message))) &&
           clf__blocks(output->fd);
}

long clf__send(int fd, const struct msghdr *message, int flags)
{
    struct clf_limits limits;
    if ((flags & MSG_DONTWAIT) || !message)
        return clf__outcome(NEXT(sendmsg)(fd, message, flags));
    if (CLF_UNLIKELY(flags & MSG_FASTOPEN) && clf__blocks(fd))
        return SYSCALL_ASIDE_IN_SCOPE(sendmsg, fd, (long)message, flags);
    struct output output = {fd, flags, true, *message};
    long result = try_output(&output);
    if (!would_have_waited(&output, result) || clf__socket_limits(fd, SO_SNDTIMEO, &limits) != 0)
        return result;
    return finish_output(&output, result, &limits);
}

static long call_directly(bool writes, int fd, const struct iovec *pieces, int count, off_t offset)
{
    if (offset == CLF_AT_OWN_POSITION)
        return clf__outcome((writes ? NEXT(writev) : NEXT(readv))(fd, pieces, count));
    return clf__outcome((writes ? NEXT(pwritev) : NEXT(preadv))(fd, pieces, count, offset));
}

static long on_file(bool writes, int fd, const struct iovec *pieces, int count, off_t offset)
{
    clf_shield_begin();
    long result = offset == CLF_AT_OWN_POSITION
                      ? (writes ? clf_writev : clf_readv)(fd, pieces, count, CLF_FOREVER)
                      : (writes ? clf_pwritev : clf_preadv)(fd, pieces, count, offset, CLF_FOREVER);
    clf_shield_end();
    return result == -EAGAIN ? call_directly(writes, fd, pieces, count, offset) : result;
}

static long read_when_ready(int fd, const struct iovec *pieces, int count,
                            const struct clf_limits *limits)
{
    for (;;) {
        long result =
            clf__outcome(NEXT(preadv2)(fd, pieces, count, CLF_AT_OWN_POSITION, RWF_NOWAIT));
        if (result != -EAGAIN ||
            (result = clf__await(&(struct pollfd){fd, POLLIN, 0}, 1, limits->first)) < 0)
            return result;
    }
}

/* For a file, a pipe, a terminal, an eventfd and the like. */
static long on_other(bool writes, int fd, const struct iovec *pieces, int count, off_t offset)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return -errno;
    if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
        return on_file(writes, fd, pieces, count, offset);
    if (offset != CLF_AT_OWN_POSITION || S_ISDIR(status.st_mode) || !clf__blocks(fd))
        return call_directly(writes, fd, pieces, count, offset);
    struct clf_limits limits = clf__limits(CLF_FOREVER, 0);
    struct output output = {
        fd, .message = {.msg_iov = (struct iovec *)(uintptr_t)pieces, .msg_iovlen = (size_t)count}};
    long result = -EOPNOTSUPP;
    if (!S_ISCHR(status.st_mode) || clf__iovec_size(pieces, (size_t)count) <= DEVICE_PAGE)
        result = writes ? try_output(&output) : read_when_ready(fd, pieces, count, &limits);
    if (result == -EOPNOTSUPP)
        return writes ? output_aside(&output, &limits)
                      : SYSCALL_ASIDE(&limits, readv, fd, (long)pieces, count);
    return writes && would_have_waited(&output, result) ? finish_output(&output, result, &limits)
                                                        : result;
}

/* An empty transfer never waits, and a bad one is for the kernel to refuse. */
static bool may_wait(const struct iovec *pieces, int count, off_t offset)
{
    return pieces && count > 0 && count <= IOV_MAX && offset >= CLF_AT_OWN_POSITION &&
           (ssize_t)clf__iovec_size(pieces, (size_t)count) > 0;
}

long clf__read(int fd, const struct iovec *pieces, int count, off_t offset)
{
    struct clf_limits limits;
    if (!may_wait(pieces, count, offset))
        return call_directly(false, fd, pieces, count, offset);
    if (offset != CLF_AT_OWN_POSITION || clf__socket_limits(fd, SO_RCVTIMEO, &limits) != 0)
        return on_other(false, fd, pieces, count, offset);
    if (!clf__blocks(fd))
        return call_directly(false, fd, pieces, count, offset);
    struct msghdr message = {.msg_iov = (struct iovec *)(uintptr_t)pieces,
                             .msg_iovlen = (size_t)count};
    return receive(fd, &message, 0, false, &limits);
}

long clf__write(int fd, const struct iovec *pieces, int count, off_t offset)
{
    if (!may_wait(pieces, count, offset))
        return call_directly(true, fd, pieces, count, offset);
    struct msghdr message = {.msg_iov = (struct iovec *)(uintptr_t)pieces,
                             .msg_iovlen = (size_t)count};
    long result = offset == CLF_AT_OWN_POSITION ? clf__send(fd, &message, 0) : -ENOTSOCK;
    return result == -ENOTSOCK ? on_other(true, fd, pieces, count, offset) : result;
}
