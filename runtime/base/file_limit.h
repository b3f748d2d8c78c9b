/* A write past RLIMIT_FSIZE raises SIGXFSZ, even in a memfd, and that would end the program. */
#ifndef CLF_BASE_FILE_LIMIT_H
#define CLF_BASE_FILE_LIMIT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Whether that many bytes can be appended. Signal-safe. */
static inline bool clf__file_may_grow(int fd, size_t size)
{
    struct rlimit limit;
    struct stat file;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
           fstat(fd, &file) != 0 || (rlim_t)file.st_size + size <= limit.rlim_cur;
}

#endif
