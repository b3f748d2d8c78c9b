#include "io/file.h"

#include "base/clock.h"
#include "io/ring.h"
#include "io/system.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#ifndef STATX_TYPE /* musl before 1.2.5 */
#include <linux/stat.h>
#endif

__attribute__((noinline)) int clf__file_type(int fd)
{
    /* Asking for no more than the cached type keeps a network file system from blocking. */
    struct statx cached = {0};
    if (CLF_SYSCALL(statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &cached) == 0)
        return fd < 0 ? -EBADF : cached.stx_mode & S_IFMT;
    struct stat status;
    return fstat(fd, &status) == 0 ? (int)(status.st_mode & S_IFMT) : -errno;
}

static bool has_passed(clf_deadline deadline)
{
    return deadline.nanoseconds != CLF_NEVER && deadline.nanoseconds <= clf__now();
}

ssize_t clf__on_pool(clf_fn *fn, const void *arg, clf_deadline deadline)
{
    void *result;
    if (clf_cancelled())
        return -ECANCELED;
    int error =
        has_passed(deadline)
            ? -ETIMEDOUT
            : clf__blocking_call(CLF_POOL_FILES, fn, (void *)(uintptr_t)arg, &result, deadline);
    return error ? error : (ssize_t)result;
}

static void *call_operation(void *operation)
{
    return (void *)clf__operation_call(operation);
}

ssize_t clf__file_perform(const struct clf_io_call *call, const struct clf_operation *operation)
{
    /* io_uring does not lock a file's position, so callers that share one would overwrite each
     * other's data, or read the same data twice. */
    bool uses_position = operation->message && operation->offset == CLF_AT_POSITION;
    struct clf_ring *ring = uses_position ? NULL : clf__ring_for_files(call->self);
    if (!ring)
        return clf__on_pool(call_operation, operation, call->deadline);
    if (has_passed(call->deadline))
        return -ETIMEDOUT;
    ssize_t result = clf__ring_perform(ring, call->self, call->descriptor, operation);
    /* io_uring honours O_NONBLOCK on a regular file, whereas read and write ignore it. And it
     * cancels an operation for which it cannot start a thread. */
    if (result == -ECANCELED || (operation->message && (result == -EAGAIN || result == -EINTR)))
        return clf__on_pool(call_operation, operation, call->deadline);
    return result;
}

/* Probes with an empty transfer, which never reaches the file system, and so cannot block. lseek
 * would not do: it succeeds on an eventfd. */
static bool lacks_offsets(const struct clf_operation *operation)
{
    return (operation->kind == CLF_READ_FILE ? CLF_SYSCALL(preadv, operation->fd)
                                             : CLF_SYSCALL(pwritev, operation->fd)) == -ESPIPE;
}

static ssize_t perform(struct clf_operation operation, clf_deadline deadline)
{
    struct clf_io_call call = {.self = clf__task_self(), .fd = operation.fd, .deadline = deadline};
    if (clf__task_is_cancelled(call.self))
        return -ECANCELED;
    ssize_t result = clf__io_call_enter(&call);
    if (result)
        return result;
    /* The ring would ignore a pipe's offset, and wait beyond any deadline. */
    if (operation.message && lacks_offsets(&operation))
        result = -ESPIPE;
    else
        result = clf__file_perform(&call, &operation);
    clf__io_call_end(&call);
    return result;
}

static ssize_t transfer_at(bool writes, int fd, const struct iovec *pieces, int count,
                           int64_t offset, clf_deadline deadline)
{
    if (offset < 0 || count < 0 || count > IOV_MAX)
        return -EINVAL;
    struct msghdr message = {.msg_iov = (struct iovec *)(uintptr_t)pieces,
                             .msg_iovlen = (size_t)count};
    return perform((struct clf_operation){.kind = writes ? CLF_WRITE_FILE : CLF_READ_FILE,
                                          .fd = fd,
                                          .is_plain = count == 1 && pieces,
                                          .message = &message,
                                          .offset = offset},
                   deadline);
}

ssize_t clf_pread(int fd, void *buffer, size_t size, int64_t offset, clf_deadline deadline)
{
    return transfer_at(false, fd, &(struct iovec){buffer, size}, 1, offset, deadline);
}

ssize_t clf_pwrite(int fd, const void *buffer, size_t size, int64_t offset, clf_deadline deadline)
{
    return transfer_at(true, fd, &(struct iovec){(void *)(uintptr_t)buffer, size}, 1, offset,
                       deadline);
}

ssize_t clf_preadv(int fd, const struct iovec *pieces, int count, int64_t offset,
                   clf_deadline deadline)
{
    return transfer_at(false, fd, pieces, count, offset, deadline);
}

ssize_t clf_pwritev(int fd, const struct iovec *pieces, int count, int64_t offset,
                    clf_deadline deadline)
{
    return transfer_at(true, fd, pieces, count, offset, deadline);
}

int clf_fsync(int fd, clf_deadline deadline)
{
    return (int)perform((struct clf_operation){.kind = CLF_SYNC_FILE, .fd = fd}, deadline);
}

int clf_fdatasync(int fd, clf_deadline deadline)
{
    return (int)perform((struct clf_operation){.kind = CLF_SYNC_DATA, .fd = fd}, deadline);
}

int clf_fallocate(int fd, int mode, int64_t offset, int64_t length, clf_deadline deadline)
{
    return (int)perform(
        (struct clf_operation){
            .kind = CLF_ALLOCATE, .fd = fd, .flags = mode, .offset = offset, .length = length},
        deadline);
}
