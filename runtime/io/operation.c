#include "io/operation.h"

#include "io/system.h"

#include <fcntl.h>

__attribute__((weak, visibility("default"))) void __sanitizer_print_stack_trace(void);

#ifdef __GLIBC__
#define MESSAGES_ARE_THE_KERNELS true
#else
/* musl's struct msghdr has padding where the kernel's has data, and its wrappers clear that. */
#define MESSAGES_ARE_THE_KERNELS false
/* It has these two only from 1.2.5. */
#define preadv2(fd, pieces, count, at, flags) syscall(SYS_preadv2, fd, pieces, count, at, 0L, flags)
#define pwritev2(fd, pieces, count, at, flags) \
    syscall(SYS_pwritev2, fd, pieces, count, at, 0L, flags)
#endif

bool clf__is_sanitized(void)
{
    return __sanitizer_print_stack_trace != NULL;
}

bool clf__is_stream(int fd)
{
    int type = 0;
    socklen_t size = sizeof type;
    return CLF_SYSCALL(getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
           type == SOCK_STREAM;
}

/* A server spends most of its time in these calls, so they bypass libc: see CLF_SYSCALL. */
static ssize_t call_socket_directly(const struct clf_operation *operation)
{
    int fd = operation->fd, flags = operation->flags | MSG_DONTWAIT;
    bool writes = operation->kind == CLF_SEND_MESSAGE;
    const struct iovec *piece = operation->message->msg_iov;
    if (!operation->is_plain)
        return writes ? CLF_SYSCALL(sendmsg, fd, operation->message, flags)
                      : CLF_SYSCALL(recvmsg, fd, operation->message, flags);
    return writes ? CLF_SYSCALL(sendto, fd, piece->iov_base, piece->iov_len, flags)
                  : CLF_SYSCALL(recvfrom, fd, piece->iov_base, piece->iov_len, flags);
}

static ssize_t call_through_libc(const struct clf_operation *operation)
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
    bool is_direct = operation->kind <= CLF_SEND_MESSAGE && !clf__is_sanitized() &&
                     (MESSAGES_ARE_THE_KERNELS || operation->is_plain);
    ssize_t result;
    while ((result = is_direct ? call_socket_directly(operation)
                               : clf__result(call_through_libc(operation))) == -EINTR)
        continue;
    return result;
}
