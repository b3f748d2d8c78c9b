#include "symbols/replaced.h"

#include <fcntl.h>
#include <sys/stat.h>

static int64_t nanoseconds(struct statx_timestamp time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

struct clf_period clf_period_of_writing(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME | STATX_MTIME | STATX_TYPE, &status) != 0 ||
        !(status.stx_mask & STATX_BTIME) || !S_ISREG(status.stx_mode))
        return (struct clf_period){0};
    return (struct clf_period){nanoseconds(status.stx_btime), nanoseconds(status.stx_mtime)};
}

bool clf_was_replaced(const char *path, uint64_t inode, struct clf_period period)
{
    struct statx status;
    return inode && path[0] == '/' && period.from < period.until &&
           statx(AT_FDCWD, path, 0, STATX_INO | STATX_CTIME, &status) == 0 &&
           status.stx_ino != inode && nanoseconds(status.stx_ctime) >= period.from &&
           nanoseconds(status.stx_ctime) <= period.until;
}
