/* The file's name is predictable and anyone can write to its directory, so whatever is found there
 * is distrusted. It may also belong to a JIT compiler in this process, whose lines must be kept. */
#include "observe/labels/perf_map.h"

#include "base/clock.h"
#include "base/kept_file.h"
#include "base/own_call.h"
#include "base/own_fd.h"

#include <clearfiber/fiber.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

int clf__perf_map_open(bool *is_new)
{
    struct stat status;
    *is_new = false;
    if (clf__kept_file_is_open(&map, &status) && status.st_nlink > 0)
        return 0;
    clf__perf_map_close();
    char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    /* Without O_NONBLOCK, a FIFO there would hang us. */
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                  S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno == ENXIO || errno == EISDIR || errno == EACCES ? -EPERM : -errno;
    if ((fd = clf__own_fd(fd)) < 0)
        return fd;
    int error = take_over(fd);
    if (error)
        CLF_OWN_CALL(close(fd));
    else
        map.fd = fd;
    *is_new = !error && map.opened.st_size == 0;
    return error;
}

int clf__perf_map_append(const void *start, size_t size, const char *label)
{
    char line[64 + 4 * CLF_LABEL_LENGTH_MAX];
    int length = snprintf(line, sizeof line, "%lx %zx fiber:", (unsigned long)start, size);
    for (const unsigned char *at = (const unsigned char *)label; *at; at++) {
        /* A newline would begin a forged line, and readers drop a space at the end. */
        if (*at < ' ' || *at == 0x7f || (*at == ' ' && !at[1]))
            length += snprintf(line + length, sizeof line - (size_t)length, "\\x%02x", *at);
        else
            line[length++] = (char)*at;
    }
    line[length++] = '\n';
    ssize_t written = CLF_OWN_CALL(write(map.fd, line, (size_t)length));
    return written == length ? 0 : written < 0 ? -errno : -ENOSPC;
}
