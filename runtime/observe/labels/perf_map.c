/* The file's name is predictable and anyone can write to its directory, so whatever is found there
 * is distrusted. It may also belong to a JIT compiler in this process, whose lines must be kept. */
#include "observe/labels/perf_map.h"

#include "base/clock.h"
#include "base/file_limit.h"
#include "base/kept_file.h"
#include "base/own_call.h"
#include "base/own_fd.h"
#include "formats/label_name.h"

#include <clearfiber/fiber.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(CLF_LABEL_LENGTH_MAX < CLF_LABEL_TEXT_SIZE, "a label fits its name");

enum {
    START_TIME_FIELD = 22 /* of /proc/self/stat */
};

/* The file is kept open, since a server may later run out of descriptors, or give up the right to
 * open it. It is reopened if the program closes it, or if a cleaner of /tmp removes it. */
static struct clf_kept_file map = {.fd = -1};

/* When this process started, by the real-time clock and rounded down; or 0 if that is unknown. */
static int64_t process_start(void)
{
    char text[512] = "";
    int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *field =
        CLF_OWN_CALL(read(fd, text, sizeof text - 1)) > 0 ? strrchr(text, ')') : NULL;
    CLF_OWN_CALL(close(fd));
    for (int number = 2; field && number < START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');
    int64_t boot = clf__read_clock(CLOCK_REALTIME) - clf__read_clock(CLOCK_BOOTTIME);
    return field ? boot + strtoll(field, NULL, 10) * (CLF_SECOND / sysconf(_SC_CLK_TCK)) : 0;
}

static int take_over(int fd)
{
    static pid_t taken_by;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink != 1)
        return -EPERM;
    /* A file left by an earlier process with our pid would give our addresses wrong names. The
     * extra second allows for the clocks' rounding. */
    bool is_stale = taken_by != getpid() && status.st_size > 0 &&
                    status.st_mtim.tv_sec < process_start() / CLF_SECOND - 1;
    if (fchmod(fd, S_IRUSR | S_IWUSR) != 0 || (is_stale && ftruncate(fd, 0) != 0))
        return -errno;
    taken_by = getpid();
    return fstat(fd, &map.opened) == 0 ? 0 : -errno;
}

void clf__perf_map_close(void)
{
    clf__kept_file_close(&map);
}

/* /proc shows it as the file would look once deleted, which is how the recorder finds it. */
static int open_memfd(const char *path)
{
    int fd = memfd_create(path, MFD_CLOEXEC);
    if ((fd = fd < 0 ? -errno : clf__own_fd(fd)) >= 0)
        fstat(fd, &map.opened);
    return fd;
}

static int open_file(const char *path)
{
    /* Without O_NONBLOCK, a FIFO there would hang us. */
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                  S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno == ENXIO || errno == EISDIR || errno == EACCES ? -EPERM : -errno;
    if ((fd = clf__own_fd(fd)) < 0)
        return fd;
    clf__perf_map_close();
    int error = take_over(fd);
    if (error)
        CLF_OWN_CALL(close(fd));
    return error ? error : fd;
}

int clf__perf_map_open(bool may_be_memfd, bool *is_new)
{
    static bool is_memfd;
    struct stat status;
    *is_new = false;
    bool is_open = clf__kept_file_is_open(&map, &status);
    if (is_open && (is_memfd ? may_be_memfd : status.st_nlink > 0))
        return 0;
    if (!is_open || !is_memfd) /* a memfd is still needed if the file cannot be had */
        clf__perf_map_close();
    char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    int fd = open_file(path);
    bool needs_memfd = fd < 0 && may_be_memfd && lstat(path, &status) != 0;
    if (needs_memfd)
        fd = open_memfd(path);
    if (fd < 0)
        return fd;
    map.fd = fd;
    is_memfd = needs_memfd;
    *is_new = map.opened.st_size == 0;
    return 0;
}

int clf__perf_map_append(const void *start, size_t size, const char *label)
{
    char name[CLF_LABEL_NAME_SIZE], line[64 + sizeof name];
    clf__name_label(name, label);
    int length = snprintf(line, sizeof line, "%lx %zx %s\n", (unsigned long)start, size, name);
    if (!clf__file_may_grow(map.fd, (size_t)length))
        return -EFBIG;
    ssize_t written = CLF_OWN_CALL(write(map.fd, line, (size_t)length));
    return written == length ? 0 : written < 0 ? -errno : -ENOSPC;
}
