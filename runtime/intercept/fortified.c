/* What _FORTIFY_SOURCE calls where it knows a buffer's size. libc's would go on to its own
 * functions, and not to the hooks. */
#include "intercept/next.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are libc's */
__attribute__((noreturn)) void __chk_fail(void);

#define CHECKED(type, name, parameters, needed, call) \
    HOOK type name parameters;                        \
    type name parameters                              \
    {                                                 \
        if ((needed) > room)                          \
            __chk_fail();                             \
        return call;                                  \
    }

CHECKED(ssize_t, __read_chk, (int fd, void *buffer, size_t size, size_t room), size,
        read(fd, buffer, size))
CHECKED(ssize_t, __pread_chk, (int fd, void *buffer, size_t size, off_t offset, size_t room), size,
        pread(fd, buffer, size, offset))
CHECKED(ssize_t, __recv_chk, (int fd, void *buffer, size_t size, size_t room, int flags), size,
        recv(fd, buffer, size, flags))
CHECKED(ssize_t, __recvfrom_chk,
        (int fd, void *buffer, size_t size, size_t room, int flags, struct sockaddr *address,
         socklen_t *length),
        size, recvfrom(fd, buffer, size, flags, address, length))
CHECKED(int, __poll_chk, (struct pollfd * fds, nfds_t count, int timeout, size_t room),
        (unsigned __int128)count * sizeof *fds, poll(fds, count, timeout))
CHECKED(int, __ppoll_chk,
        (struct pollfd * fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask,
         size_t room),
        (unsigned __int128)count * sizeof *fds, ppoll(fds, count, timeout, mask))

ALSO(__pread64_chk, __pread_chk);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

ANCHOR(fortified);
