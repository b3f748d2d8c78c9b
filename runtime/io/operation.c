#include "io/operation.h"

#include "io/system.h"

#include <fcntl.h>

static ssize_t call_once(const struct clf_operation *operation)
{
    int fd = operation->fd, flags = operation->flags | MSG_DONTWAIT;
    struct msghdr *message = operation->message;
    const struct iovec *pieces = message ? message->msg_iov : NULL;
    switch (operation->kind) { /* NOLINTBEGIN(clang-analyzer-core.*): transfers have a message */
    case CLF_RECEIVE_MESSAGE:
        return operation->is_plain ? recv(fd, pieces->iov_base, pieces->iov_len, flags)
                                   : recvmsg(fd, message, flags);
    case CLF_SEND_MESSAGE:
        return operation->is_plain ? send(fd, pieces->iov_base, pieces->iov_len, flags)
                                   : sendmsg(fd, message, flags);
    case CLF_READ_FILE:
        return preadv2(fd, pieces, (int)message->msg_iovlen, operation->offset, operation->flags);
    case CLF_WRITE_FILE:
        return pwritev2(fd, pieces, (int)message->msg_iovlen, operation->offset, operation->flags);
    case CLF_SYNC_FILE: /* NOLINTEND(clang-analyzer-core.*) */
        return fsync(fd);
    case CLF_SYNC_DATA:
        return fdatasync(fd);
    case CLF_ALLOCATE:
        return fallocate(fd, operation->flags, operation->offset, operation->length);
    }
    __builtin_unreachable();
}

ssize_t clf__operation_call(const struct clf_operation *operation)
{
    ssize_t result;
    while ((result = clf__result(call_once(operation))) == -EINTR)
        continue;
    return result;
}
