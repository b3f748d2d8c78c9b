/* The buffers of a vectored read or write. */
#ifndef CLF_BASE_IOVEC_H
#define CLF_BASE_IOVEC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

static inline size_t clf__iovec_size(const struct iovec *pieces, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].iov_len;
    return size;
}

static inline size_t clf__message_size(const struct msghdr *message)
{
    return clf__iovec_size(message->msg_iov, (size_t)message->msg_iovlen);
}

/* Whether send or recv would do, in place of sendmsg or recvmsg. */
static inline bool clf__is_one_buffer(const struct msghdr *message)
{
    return message->msg_iovlen == 1 && message->msg_iov && !message->msg_name &&
           !message->msg_control;
}

/* What is left of a vector after a partial transfer. The vector itself is never changed. */
struct clf_iovec_rest {
    struct iovec *next, *end;
    size_t into_next, moved;
    struct iovec part;
};

static inline struct clf_iovec_rest clf__iovec_rest(const struct msghdr *message)
{
    return (struct clf_iovec_rest){.next = message->msg_iov,
                                   .end = message->msg_iov + message->msg_iovlen};
}

/* Counts `more` bytes as moved, and points `message` at what follows them. False if nothing
 * does. */
static inline bool clf__iovec_advance(struct clf_iovec_rest *rest, size_t more,
                                      struct msghdr *message)
{
    rest->moved += more;
    rest->into_next += more;
    for (; rest->next < rest->end && rest->into_next >= rest->next->iov_len; rest->next++)
        rest->into_next -= rest->next->iov_len;
    if (rest->next == rest->end)
        return false;
    rest->part = (struct iovec){(char *)rest->next->iov_base + rest->into_next,
                                rest->next->iov_len - rest->into_next};
    *message =
        (struct msghdr){.msg_iov = rest->into_next ? &rest->part : rest->next,
                        .msg_iovlen = rest->into_next ? 1 : (size_t)(rest->end - rest->next)};
    return true;
}

#endif
