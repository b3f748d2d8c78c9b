#include "io/device.h"

#include "io/file.h"
#include "io/pipe.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

enum {
    QUICK_BYTES_MAX = 64 << 10, /* a larger transfer would hold the worker */
};

/* /dev/null, zero, full and urandom, whose numbers Linux fixes. They never wait, but with
 * RWF_NOWAIT a read stops short whenever the kernel wants the CPU. */
static bool never_waits(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || major(status.st_rdev) != 1)
        return false;
    unsigned number = minor(status.st_rdev);
    return number == 3 || number == 5 || number == 7 || number == 9;
}

/* How long a read of a terminal waits before it returns 0, or 0 if it has no such limit. */
static int64_t terminal_timeout(int fd)
{
    struct termios modes;
    if (tcgetattr(fd, &modes) != 0 || (modes.c_lflag & ICANON) || modes.c_cc[VMIN] > 0)
        return 0;
    bool is_master = ioctl(fd, TIOCGPTN, &(unsigned){0}) == 0; /* it gives the other end's modes */
    return is_master ? 0 : modes.c_cc[VTIME] * (CLF_SECOND / 10);
}

ssize_t clf__device_perform(struct clf_io_call *call, const struct clf_operation *operation)
{
    if (never_waits(call->fd)) {
        /* The pool would refuse a deadline that has passed, though there is nothing to wait for. */
        return operation->length <= QUICK_BYTES_MAX
                   ? clf__operation_call(operation)
                   : clf__file_perform(
                         &(struct clf_io_call){.self = call->self, .deadline = CLF_FOREVER},
                         operation);
    }
    int64_t timeout = operation->kind == CLF_READ_FILE ? terminal_timeout(call->fd) : 0;
    clf_deadline expiry = timeout ? clf_after(timeout) : CLF_FOREVER;
    if (expiry.nanoseconds >= call->deadline.nanoseconds)
        return clf__pipe_perform(call, *operation);
    call->deadline = expiry;
    ssize_t result = clf__pipe_perform(call, *operation);
    return result == -ETIMEDOUT ? 0 : result;
}
