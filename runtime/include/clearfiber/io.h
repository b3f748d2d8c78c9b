/* Blocking-style I/O on ordinary descriptors, which suspends only the calling fiber.
 *
 * Each call is the system call of its name, with a deadline, and returns a negative errno value
 * on failure; never -EINTR, and none raises SIGPIPE. -ETIMEDOUT and -ECANCELED mean that no data
 * moved, and once a call has returned, the kernel no longer touches its buffers. An operation on a
 * regular file or a path that has started finishes, and returns its real result.
 * Any call may also return -ENOMEM, and one on a file or a path -EAGAIN if no thread can start.
 *
 * A plain thread may call them too, and blocks. None is signal-safe. */
#ifndef CLEARFIBER_IO_H
#define CLEARFIBER_IO_H

#include <clearfiber/runtime.h>

#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

struct addrinfo;
struct stat;

/* Return as soon as there is any data: its size, or 0 at the end. */
CLF_API ssize_t clf_read(int fd, void *buffer, size_t size, clf_deadline deadline);
CLF_API ssize_t clf_readv(int fd, const struct iovec *pieces, int count, clf_deadline deadline);
CLF_API ssize_t clf_recv(int fd, void *buffer, size_t size, int flags, clf_deadline deadline);
CLF_API ssize_t clf_recvmsg(int fd, struct msghdr *message, int flags, clf_deadline deadline);

/* Go on until all is written, as on a blocking descriptor. If a deadline, a cancel or an error
 * stops them part of the way, they return the count so far. */
CLF_API ssize_t clf_write(int fd, const void *buffer, size_t size, clf_deadline deadline);
CLF_API ssize_t clf_writev(int fd, const struct iovec *pieces, int count, clf_deadline deadline);
CLF_API ssize_t clf_send(int fd, const void *buffer, size_t size, int flags, clf_deadline deadline);
CLF_API ssize_t clf_sendmsg(int fd, const struct msghdr *message, int flags, clf_deadline deadline);

/* Returns the connection, with close-on-exec set. The listener gets O_NONBLOCK. Fibers that the
 * caller spawns later are spread evenly over the workers. */
CLF_API int clf_accept(int fd, struct sockaddr *address, socklen_t *length, clf_deadline deadline);

/* After -ETIMEDOUT or -ECANCELED the attempt goes on: call again, or close the socket. */
CLF_API int clf_connect(int fd, const struct sockaddr *address, socklen_t length,
                        clf_deadline deadline);

/* Returns how many have events, or -ETIMEDOUT in place of 0. One that clf_close closes
 * meanwhile gets POLLNVAL. */
CLF_API int clf_poll(struct pollfd *fds, size_t count, clf_deadline deadline);

/* Ends every wait on `fd` with -EBADF, lets file operations on it finish, and closes it.
 * It works in a cancelled fiber too. The descriptor is closed even if this returns an error. */
CLF_API int clf_close(int fd);

/* getaddrinfo; free *results with freeaddrinfo. Its failures become -ENOENT for an unknown name,
 * -EAGAIN for a temporary one, -ENOMEM, -EIO, -EINVAL or the system's error. It spawns a fiber,
 * and so may fail as clf_spawn does. After a timeout or a cancel the lookup continues in the
 * background, and the runtime waits for it. On a plain thread the deadline is ignored. */
CLF_API int clf_getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                            struct addrinfo **results, clf_deadline deadline);

/* Files. O_DIRECT works, with its usual alignment. */
CLF_API ssize_t clf_pread(int fd, void *buffer, size_t size, int64_t offset, clf_deadline deadline);
CLF_API ssize_t clf_pwrite(int fd, const void *buffer, size_t size, int64_t offset,
                           clf_deadline deadline);
CLF_API ssize_t clf_preadv(int fd, const struct iovec *pieces, int count, int64_t offset,
                           clf_deadline deadline);
CLF_API ssize_t clf_pwritev(int fd, const struct iovec *pieces, int count, int64_t offset,
                            clf_deadline deadline);
CLF_API int clf_fsync(int fd, clf_deadline deadline);
CLF_API int clf_fdatasync(int fd, clf_deadline deadline);
CLF_API int clf_fallocate(int fd, int mode, int64_t offset, int64_t length, clf_deadline deadline);
CLF_API int clf_fstat(int fd, struct stat *status, clf_deadline deadline);

CLF_API int clf_open(const char *path, int flags, mode_t mode, clf_deadline deadline);
CLF_API int clf_stat(const char *path, struct stat *status, clf_deadline deadline);
CLF_API int clf_rename(const char *from, const char *to, clf_deadline deadline);
CLF_API int clf_unlink(const char *path, clf_deadline deadline);

/* Takes one of `signals` that is sent to the process, and returns its number. Every thread must
 * block them, so block them before the runtime starts; -EINVAL if the caller's thread does not. */
CLF_API int clf_wait_signal(const sigset_t *signals, clf_deadline deadline);

/* Waits for the child `pid` to end, and reaps it. `status`, unless NULL, is as waitpid's.
 * Returns 0, waitpid's error, or -EINVAL unless `pid` is above 0. */
CLF_API int clf_wait_child(pid_t pid, int *status, clf_deadline deadline);

enum clf_io_kind {
    CLF_IO_SOCKETS,
    CLF_IO_FILES,
};

/* Returns CLF_IO_EPOLL or CLF_IO_URING: what the calling fiber's worker uses for that kind of
 * descriptor. *why, unless NULL, gets the reason, which lasts as long as the runtime.
 * Fails with -EPERM on a plain thread, or -EINVAL, -EMFILE, -ENFILE or -ENOMEM. */
CLF_API int clf_io_backend(enum clf_io_kind kind, const char **why);

#endif
