#include "io/pipe.h"

#include "io/file.h"
#include "io/system.h"

#include <fcntl.h>
#include <signal.h>

#ifndef RWF_NOWAIT /* musl before 1.2.5 */
#include <linux/fs.h>
#endif

int clf__set_nonblocking(int fd)
{
    int flags = clf__int_result(fcntl(fd, F_GETFL));
    if (flags < 0 || (flags & O_NONBLOCK))
        return flags;
    int error = clf__int_result(fcntl(fd, F_SETFL, flags | O_NONBLOCK));
    return error ? error : flags;
}

/* O_NONBLOCK is shared with every process that has the pipe, so it is the last resort. */
static ssize_t call_without_blocking(struct clf_operation operation)
{
    operation.flags = RWF_NOWAIT;
    ssize_t result = clf__operation_call(&operation);
    if (result != -EOPNOTSUPP && result != -ENOSYS)
        return result;
    operation.flags = 0;
    return (result = clf__set_nonblocking(operation.fd)) < 0 ? result
                                                             : clf__operation_call(&operation);
}

/* A pipe has no MSG_NOSIGNAL, so SIGPIPE is blocked for the write, and consumed if it is raised. */
static ssize_t write_without_sigpipe(struct clf_operation operation)
{
    sigset_t only_sigpipe, callers, pending;
    sigemptyset(&only_sigpipe);
    sigaddset(&only_sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &only_sigpipe, &callers);
    bool was_pending = sigismember(&callers, SIGPIPE) && sigpending(&pending) == 0 &&
                       sigismember(&pending, SIGPIPE);
    ssize_t result = call_without_blocking(operation);
    if (result == -EPIPE && !was_pending)
        sigtimedwait(&only_sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return result;
}

ssize_t clf__pipe_perform(struct clf_io_call *call, struct clf_operation operation)
{
    bool writes = operation.kind == CLF_WRITE_FILE;
    for (;;) {
        ssize_t result =
            writes ? write_without_sigpipe(operation) : call_without_blocking(operation);
        if (result != -EAGAIN)
            return result;
        result = clf__ready_wait(call, writes ? POLLOUT : POLLIN);
        if (result == -EPERM) /* a device that cannot be polled */
            return clf__file_perform(call, &operation);
        if (result)
            return result;
    }
}
