/* The hooks of reading and writing, in all their forms. */
#include "intercept/aside.h"
#include "intercept/transfer.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

HOOK ssize_t read(int fd, void *buffer, size_t size)
{
    if (!INTERCEPTS())
        return NEXT(read)(fd, buffer, size);
    return AS_LIBC(clf__read(fd, ONE_PIECE(buffer, size), 1, CLF_AT_OWN_POSITION));
}

HOOK ssize_t write(int fd, const void *buffer, size_t size)
{
    /* An empty write sends an empty datagram, which an empty writev does not. */
    if (!INTERCEPTS() || size == 0)
        return NEXT(write)(fd, buffer, size);
    return AS_LIBC(clf__write(fd, ONE_PIECE(buffer, size), 1, CLF_AT_OWN_POSITION));
}

HOOK ssize_t readv(int fd, const struct iovec *pieces, int count)
{
    if (!INTERCEPTS())
        return NEXT(readv)(fd, pieces, count);
    return AS_LIBC(clf__read(fd, pieces, count, CLF_AT_OWN_POSITION));
}

HOOK ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    if (!INTERCEPTS())
        return NEXT(writev)(fd, pieces, count);
    return AS_LIBC(clf__write(fd, pieces, count, CLF_AT_OWN_POSITION));
}

HOOK ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    if (!INTERCEPTS() || offset < 0)
        return NEXT(pread)(fd, buffer, size, offset);
    return AS_LIBC(clf__read(fd, ONE_PIECE(buffer, size), 1, offset));
}

HOOK ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
    if (!INTERCEPTS() || offset < 0)
        return NEXT(pwrite)(fd, buffer, size, offset);
    return AS_LIBC(clf__write(fd, ONE_PIECE(buffer, size), 1, offset));
}

HOOK ssize_t preadv(int fd, const struct iovec *pieces, int count, off_t offset)
{
    if (!INTERCEPTS() || offset < 0)
        return NEXT(preadv)(fd, pieces, count, offset);
    return AS_LIBC(clf__read(fd, pieces, count, offset));
}

HOOK ssize_t pwritev(int fd, const struct iovec *pieces, int count, off_t offset)
{
    if (!INTERCEPTS() || offset < 0)
        return NEXT(pwritev)(fd, pieces, count, offset);
    return AS_LIBC(clf__write(fd, pieces, count, offset));
}

HOOK ssize_t preadv2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    if (!INTERCEPTS() || (flags & RWF_NOWAIT))
        return NEXT(preadv2)(fd, pieces, count, offset, flags);
    return AS_LIBC(flags ? SYSCALL_ASIDE(NULL, preadv2, fd, (long)pieces, count, offset, 0, flags)
                         : clf__read(fd, pieces, count, offset));
}

HOOK ssize_t pwritev2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    if (!INTERCEPTS() || (flags & RWF_NOWAIT))
        return NEXT(pwritev2)(fd, pieces, count, offset, flags);
    return AS_LIBC(flags ? SYSCALL_ASIDE(NULL, pwritev2, fd, (long)pieces, count, offset, 0, flags)
                         : clf__write(fd, pieces, count, offset));
}

static long receive_from(int fd, void *buffer, size_t size, int flags, struct sockaddr *address,
                         socklen_t *length)
{
    struct msghdr message = {.msg_iov = ONE_PIECE(buffer, size), .msg_iovlen = 1};
    message.msg_name = address;
    message.msg_namelen = address ? *length : 0;
    long result = clf__receive(fd, &message, flags, address != NULL);
    if (result >= 0 && address)
        *length = message.msg_namelen;
    return result;
}

HOOK ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    if (!INTERCEPTS() || (flags & MSG_DONTWAIT))
        return NEXT(recv)(fd, buffer, size, flags);
    return AS_LIBC(receive_from(fd, buffer, size, flags, NULL, NULL));
}

HOOK ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, __SOCKADDR_ARG address,
                      socklen_t *length)
{
    if (!INTERCEPTS() || (address.__sockaddr__ && !length))
        return NEXT(recvfrom)(fd, buffer, size, flags, address, length);
    return AS_LIBC(receive_from(fd, buffer, size, flags, address.__sockaddr__, length));
}

HOOK ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    if (!INTERCEPTS())
        return NEXT(recvmsg)(fd, message, flags);
    return AS_LIBC(clf__receive(fd, message, flags, true));
}

static long receive_several(int fd, struct mmsghdr *messages, unsigned count, int flags,
                            struct timespec *timeout)
{
    if (!(flags & MSG_WAITFORONE) || timeout)
        return SYSCALL_ASIDE_IN_SCOPE(recvmmsg, fd, (long)messages, count, flags, (long)timeout);
    long first = clf__receive(fd, &messages->msg_hdr, flags & ~MSG_WAITFORONE, true);
    if (first < 0)
        return first;
    messages->msg_len = (unsigned)first;
    int more = NEXT(recvmmsg)(fd, messages + 1, count - 1, flags | MSG_DONTWAIT, NULL);
    return more > 0 ? 1 + more : 1;
}

HOOK int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags,
                  struct timespec *timeout)
{
    if (!INTERCEPTS() || (flags & MSG_DONTWAIT) || !messages || count == 0 || !clf__blocks(fd))
        return NEXT(recvmmsg)(fd, messages, count, flags, timeout);
    return (int)AS_LIBC(receive_several(fd, messages, count, flags, timeout));
}

static long send_to(int fd, const void *buffer, size_t size, int flags,
                    const struct sockaddr *address, socklen_t length)
{
    struct msghdr message = {.msg_iov = ONE_PIECE(buffer, size), .msg_iovlen = 1};
    message.msg_name = (void *)(uintptr_t)address;
    message.msg_namelen = address ? length : 0;
    return clf__send(fd, &message, flags);
}

HOOK ssize_t send(int fd, const void *buffer, size_t size, int flags)
{
    if (!INTERCEPTS() || (flags & MSG_DONTWAIT))
        return NEXT(send)(fd, buffer, size, flags);
    return AS_LIBC(send_to(fd, buffer, size, flags, NULL, 0));
}

HOOK ssize_t sendto(int fd, const void *buffer, size_t size, int flags,
                    __CONST_SOCKADDR_ARG address, socklen_t length)
{
    if (!INTERCEPTS() || length > sizeof(struct sockaddr_storage))
        return NEXT(sendto)(fd, buffer, size, flags, address, length);
    return AS_LIBC(send_to(fd, buffer, size, flags, address.__sockaddr__, length));
}

HOOK ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    if (!INTERCEPTS())
        return NEXT(sendmsg)(fd, message, flags);
    return AS_LIBC(clf__send(fd, message, flags));
}

static long send_several(int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    for (unsigned sent = 0; sent < count; sent++) {
        const struct msghdr *message = &messages[sent].msg_hdr;
        long result = clf__send(fd, message, flags);
        if (result < 0)
            return sent > 0 ? sent : result;
        messages[sent].msg_len = (unsigned)result;
        for (size_t i = 0; i < message->msg_iovlen; i++)
            result -= (long)message->msg_iov[i].iov_len;
        if (result < 0) /* it was cut short */
            return sent + 1;
    }
    return count;
}

HOOK int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    if (!INTERCEPTS() || (flags & MSG_DONTWAIT) || !messages || count == 0 || !clf__blocks(fd))
        return NEXT(sendmmsg)(fd, messages, count, flags);
    return (int)AS_LIBC(send_several(fd, messages, count < UIO_MAXIOV ? count : UIO_MAXIOV, flags));
}

HOOK ssize_t sendfile(int to, int from, off_t *offset, size_t size)
{
    if (!INTERCEPTS() || !clf__blocks(to))
        return NEXT(sendfile)(to, from, offset, size);
    return AS_LIBC(SYSCALL_ASIDE_IN_SCOPE(sendfile, to, from, (long)offset, (long)size));
}

HOOK ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
                    unsigned flags)
{
    if (!INTERCEPTS() || !(clf__blocks(from) || clf__blocks(to)))
        return NEXT(splice)(from, from_offset, to, to_offset, size, flags);
    return AS_LIBC(SYSCALL_ASIDE_IN_SCOPE(splice, from, (long)from_offset, to, (long)to_offset,
                                          (long)size, flags));
}

HOOK ssize_t tee(int from, int to, size_t size, unsigned flags)
{
    if (!INTERCEPTS() || (flags & SPLICE_F_NONBLOCK))
        return NEXT(tee)(from, to, size, flags);
    return AS_LIBC(SYSCALL_ASIDE_IN_SCOPE(tee, from, to, (long)size, flags));
}

HOOK ssize_t copy_file_range(int from, off64_t *from_offset, int to, off64_t *to_offset,
                             size_t size, unsigned flags)
{
    if (!INTERCEPTS())
        return NEXT(copy_file_range)(from, from_offset, to, to_offset, size, flags);
    return AS_LIBC(SYSCALL_ASIDE(NULL, copy_file_range, from, (long)from_offset, to,
                                 (long)to_offset, (long)size, flags));
}

ALSO(pread64, pread);
ALSO(pwrite64, pwrite);
ALSO(preadv64, preadv);
ALSO(pwritev64, pwritev);
ALSO(preadv64v2, preadv2);
ALSO(pwritev64v2, pwritev2);
ALSO(sendfile64, sendfile);

ANCHOR(transfer_hooks);
