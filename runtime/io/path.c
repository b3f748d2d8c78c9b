/* Calls on paths and on a file's status. They run on the pool for files with either back end:
 * io_uring would hand most of them to threads of its own, and opens a FIFO differently. */
#include "io/file.h"
#include "io/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

struct arguments {
    const char *path, *new_path;
    int fd, flags;
    mode_t mode;
    struct stat *status;
};

#define DEFINE_CALL(name, expression)                        \
    static void *name(void *opaque)                          \
    {                                                        \
        const struct arguments *given = opaque;              \
        long result;                                         \
        while ((result = clf__result(expression)) == -EINTR) \
            continue;                                        \
        return (void *)result;                               \
    }

DEFINE_CALL(call_open, open(given->path, given->flags, given->mode))
DEFINE_CALL(call_stat, stat(given->path, given->status))
DEFINE_CALL(call_fstat, fstat(given->fd, given->status))
DEFINE_CALL(call_rename, rename(given->path, given->new_path))
DEFINE_CALL(call_unlink, unlink(given->path))

int clf_open(const char *path, int flags, mode_t mode, clf_deadline deadline)
{
    int fd = (int)clf__on_pool(
        call_open, &(struct arguments){.path = path, .flags = flags, .mode = mode}, deadline);
    clf__descriptor_forget(clf__descriptor_find(fd));
    return fd;
}

int clf_stat(const char *path, struct stat *status, clf_deadline deadline)
{
    return (int)clf__on_pool(call_stat, &(struct arguments){.path = path, .status = status},
                             deadline);
}

int clf_fstat(int fd, struct stat *status, clf_deadline deadline)
{
    struct clf_descriptor *descriptor;
    int result = clf__descriptor_enter(fd, &descriptor);
    if (result)
        return result;
    result =
        (int)clf__on_pool(call_fstat, &(struct arguments){.fd = fd, .status = status}, deadline);
    clf__descriptor_leave(descriptor);
    return result;
}

int clf_rename(const char *from, const char *to, clf_deadline deadline)
{
    return (int)clf__on_pool(call_rename, &(struct arguments){.path = from, .new_path = to},
                             deadline);
}

int clf_unlink(const char *path, clf_deadline deadline)
{
    return (int)clf__on_pool(call_unlink, &(struct arguments){.path = path}, deadline);
}
