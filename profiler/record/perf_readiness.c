#include "record/perf_readiness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* By its path, since perf would pass an inherited descriptor on to the command. */
static void add_option(struct clf_arguments *arguments, int control)
{
    clf_arguments_add(arguments, "--control=fifo:/proc/%d/fd/%d", getpid(), control);
}

static bool perf_accepts(int control)
{
    struct clf_arguments arguments = {0};
    struct clf_error ignored = {0};
    bool accepts = false;
    clf_arguments_add_words(&arguments, "record --dry-run");
    add_option(&arguments, control);
    free(clf_perf_capture(&arguments, &accepts, &ignored));
    return accepts;
}

int clf_perf_watch_readiness(struct clf_arguments *arguments)
{
    static const char ping[] = "ping\n";
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    bool is_usable = perf_accepts(ends[0]) && write(ends[1], ping, sizeof ping - 1) > 0;
    close(ends[1]);
    if (!is_usable) {
        close(ends[0]);
        return -1;
    }
    add_option(arguments, ends[0]);
    return ends[0];
}

bool clf_perf_is_ready(int control)
{
    int unread = 0;
    return ioctl(control, FIONREAD, &unread) != 0 || unread == 0;
}
