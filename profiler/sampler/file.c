/* The file is kept open, since the program may give up the right to open it. It is reopened only if
 * the program has closed our descriptor. */
#include "file.h"

#include "base/kept_file.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FIRST_FD 900 /* above the numbers that programs and scripts count on */
#define LOCK_TRIES 10000

static char full_path[PATH_MAX];
static struct clf_kept_file file = {.fd = -1};

static int open_file(int flags)
{
    file.fd = -1;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, full_path,
                          flags | O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
    if (fd < 0)
        return -errno;
    int high = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FD);
    if (high >= 0) {
        syscall(SYS_close, fd);
        fd = high;
    }
    if (fstat(fd, &file.opened) != 0 || !S_ISREG(file.opened.st_mode)) {
        syscall(SYS_close, fd);
        return -ESPIPE;
    }
    file.fd = fd;
    return 0;
}

int clf__file_open(const char *path, bool appends)
{
    size_t start = 0;
    if (*path != '/' && syscall(SYS_getcwd, full_path, sizeof full_path) > 0 && *full_path == '/') {
        start = strlen(full_path);
        full_path[start++] = '/';
    }
    if (start + strlen(path) >= sizeof full_path)
        return -ENAMETOOLONG;
    memcpy(full_path + start, path, strlen(path) + 1);
    return open_file(appends ? O_CREAT : O_CREAT | O_TRUNC);
}

/* A record lock, since flock would not keep out a child that shares the descriptor. */
static bool set_lock(short type)
{
    /* Where the file system has no locks, one process can still write. */
    return fcntl(file.fd, F_SETLK, &(struct flock){.l_type = type}) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

int clf__file_append(struct clf_tally *tally, bool waits)
{
    int error = clf__kept_file_is_open(&file, &(struct stat){0}) ? 0 : open_file(0);
    if (error)
        return error;
    /* The wait is bounded, since the lock's holder may be stopped, and our signals are blocked. */
    for (int tries = 1; !set_lock(F_WRLCK); tries++) {
        if (!waits || tries == LOCK_TRIES)
            return -EAGAIN;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    error = clf__tally_append(tally, file.fd);
    set_lock(F_UNLCK);
    return error;
}

void clf__file_close(void)
{
    clf__kept_file_close(&file);
}

const char *clf__file_path(void)
{
    return full_path;
}
