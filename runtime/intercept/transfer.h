/* Reading and writing as a blocking call would, without a flag on the descriptor. Nothing is
 * remembered of a descriptor, since libc can close one behind the hooks: each call asks anew. */
#ifndef CLF_INTERCEPT_TRANSFER_H
#define CLF_INTERCEPT_TRANSFER_H

#include "intercept/scope.h"

#include <sys/socket.h>
#include <sys/uio.h>

#define CLF_AT_OWN_POSITION (-1)

/* False if the caller made it non-blocking, or it is no descriptor. */
bool clf__blocks(int fd);

/* For SO_RCVTIMEO or SO_SNDTIMEO. Returns 0, or an error such as -ENOTSOCK. */
int clf__socket_limits(int fd, int option, struct clf_limits *limits);

/* The value of a socket's option, or 0. */
int clf__socket_option(int fd, int option);

/* Some socket of this process has been given a low-water mark. */
extern __attribute__((visibility("hidden"))) atomic_bool clf__low_water_is_used;

/* Unless `is_message`, the caller has one piece, and wants only its data. */
long clf__receive(int fd, struct msghdr *message, int flags, bool is_message);
long clf__send(int fd, const struct msghdr *message, int flags);

/* As preadv2 and pwritev2 without flags, on any kind of descriptor. */
long clf__read(int fd, const struct iovec *pieces, int count, off_t offset);
long clf__write(int fd, const struct iovec *pieces, int count, off_t offset);

#define ONE_PIECE(buffer, size) (&(struct iovec){(void *)(uintptr_t)(buffer), (size)})

#endif
