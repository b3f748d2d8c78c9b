#include "complain.h"

#include "machine.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *cause_of(int error)
{
    switch (-error) {
    case ELIBACC:
        return "it needs " CLF_LIBUNWIND "; install libunwind8, or libunwind";
    case EBUSY:
        return "the program handles its signal; choose another with CLEARFIBER_SAMPLER_SIGNAL";
    case ENOTSUP:
        return "it does not work under ThreadSanitizer; use perf, or a build without that";
    case EBADMSG:
        return "that file is not the sampler's, or a process was killed while writing it";
    case ESPIPE:
        return "that is not a regular file";
    case EAGAIN:
        return "another process keeps the file locked, or `ulimit -i` allows no more timers";
    default:
        return strerrordesc_np(-error);
    }
}

void clf__complain(const char *what, const char *subject, int error)
{
    const char *parts[] = {"clearfiber: the sampler ", what, " ", subject, ": ", cause_of(error)};
    char line[1024];
    size_t length = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        for (const char *at = parts[i]; at && *at && length < sizeof line - 1; at++)
            line[length++] = (char)((unsigned char)*at < ' ' || *at == 0x7f ? '?' : *at);
    line[length++] = '\n';
    syscall(SYS_write, STDERR_FILENO, line, length);
}
