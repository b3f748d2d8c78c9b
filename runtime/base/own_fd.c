#include "base/own_fd.h"

#include "context.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

/* FD_SETSIZE, or the start of the last quarter of a low limit. */
static int first_number(void)
{
    uint64_t limits[2] = {0};
    clf__system_call(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, (long)limits, 0, 0);
    uint64_t last_quarter = limits[0] - limits[0] / 4;
    return last_quarter < FD_SETSIZE ? (int)last_quarter : FD_SETSIZE;
}

static int duplicate_from(int fd, int lowest)
{
    return (int)clf__system_call(SYS_fcntl, fd, F_DUPFD_CLOEXEC,
                                 lowest > STDERR_FILENO ? lowest : STDERR_FILENO + 1, 0, 0, 0);
}

int clf__own_fd(int fd)
{
    if (fd < 0 || fd >= FD_SETSIZE)
        return fd;
    int moved = duplicate_from(fd, first_number());
    if (moved < 0 && fd > STDERR_FILENO)
        return fd;
    if (moved < 0)
        moved = duplicate_from(fd, 0);
    clf__system_call(SYS_close, fd, 0, 0, 0, 0, 0);
    return moved < 0 ? -EMFILE : moved;
}

void clf__own_fd_make_room(void)
{
    /* The kernel grows the table before it finds that there is nothing to duplicate. */
    clf__system_call(SYS_dup3, -1, first_number(), 0, 0, 0, 0);
}
