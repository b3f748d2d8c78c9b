/* The hooks of connecting, accepting and closing. */
#include "intercept/aside.h"
#include "intercept/transfer.h"

#include <clearfiber/io.h>

#include <pthread.h>
#include <unistd.h>

HOOK int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    bool intercepts = INTERCEPTS();
    if (intercepts)
        clf__host_note_socket(fd, false);
    if (!intercepts || !clf__blocks(fd) || clf__socket_option(fd, SO_TYPE) == SOCK_DGRAM)
        return NEXT(connect)(fd, address, length);
    return (int)AS_LIBC(SYSCALL_ASIDE_IN_SCOPE(connect, fd, (long)address.__sockaddr__, length));
}

/* Waits here, so that a thread is needed only for a moment. It is needed at all because another
 * acceptor may take the connection first. */
static long accept_when_ready(int fd, struct sockaddr *address, socklen_t *length, int flags)
{
    struct clf_limits limits;
    long result = clf__socket_limits(fd, SO_RCVTIMEO, &limits);
    if (result < 0)
        return result;
    if ((result = clf__await(&(struct pollfd){fd, POLLIN, 0}, 1, limits.first)) < 0)
        return clf__limits_apply(&limits, result);
    result = SYSCALL_ASIDE(&limits, accept4, fd, (long)address, (long)length, flags);
    clf__host_note_socket((int)result, true);
    return result;
}

static bool is_blocking_listener(int fd)
{
    return clf__blocks(fd) && clf__socket_option(fd, SO_ACCEPTCONN);
}

HOOK int accept(int fd, __SOCKADDR_ARG address, socklen_t *length)
{
    if (!INTERCEPTS() || !is_blocking_listener(fd))
        return NEXT(accept)(fd, address, length);
    return (int)AS_LIBC(accept_when_ready(fd, address.__sockaddr__, length, 0));
}

HOOK int accept4(int fd, __SOCKADDR_ARG address, socklen_t *length, int flags)
{
    if (!INTERCEPTS() || (flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) || !is_blocking_listener(fd))
        return NEXT(accept4)(fd, address, length, flags);
    return (int)AS_LIBC(accept_when_ready(fd, address.__sockaddr__, length, flags));
}

/* Low-water marks are so rare that a receive asks for one only once any has been set. */
HOOK int setsockopt(int fd, int level, int option, const void *value, socklen_t size)
{
    if (level == SOL_SOCKET && option == SO_RCVLOWAT)
        clf__low_water_is_used = true;
    return NEXT(setsockopt)(fd, level, option, value, size);
}

static pid_t own_process;

static void note_process(void)
{
    own_process = getpid();
}

static __attribute__((constructor)) void prepare_for_fork(void)
{
    note_process();
    pthread_atfork(NULL, NULL, note_process);
}

/* The child of vfork looks like the calling fiber, but has descriptors of its own. Closing one must
 * not end the parent's waits on that number, nor park and let the parent's fibers run here. */
HOOK int close(int fd)
{
    if (!INTERCEPTS() || getpid() != own_process)
        return NEXT(close)(fd);
    return (int)AS_LIBC(clf_close(fd));
}

ANCHOR(sockets);
