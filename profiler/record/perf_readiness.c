#include "record/perf_readiness.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

int clf_perf_watch_readiness(struct clf_arguments *arguments, const char *also)
{
    static const char ping[] = "ping\n";
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    /* By its path, since perf would pass an inherited descriptor on to the command. */
    char *option = clf_format("--control=fifo:/proc/%d/fd/%d %s", getpid(), ends[0], also);
    struct clf_error ignored = {0}; /* starting the recording will report a missing perf */
    bool accepts = false;
    bool is_usable = clf_perf_record_accepts(option, &accepts, &ignored) && accepts &&
                     write(ends[1], ping, sizeof ping - 1) > 0;
    close(ends[1]);
    if (is_usable)
        clf_arguments_add_words(arguments, option);
    else
        close(ends[0]);
    free(option);
    return is_usable ? ends[0] : -1;
}

bool clf_perf_is_ready(int control)
{
    int unread = 0;
    return ioctl(control, FIONREAD, &unread) != 0 || unread == 0;
}
