/* A file that the library keeps open inside a program. The program may close any descriptor and
 * reuse its number, so ours is checked before each use. Signal-safe. */
#ifndef CLF_BASE_KEPT_FILE_H
#define CLF_BASE_KEPT_FILE_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct clf_kept_file {
    int fd;             /* or -1 */
    struct stat opened; /* its status when it was opened */
};

/* Whether the descriptor still refers to that file. If so, *now gets the file's current status. */
static inline bool clf__kept_file_is_open(const struct clf_kept_file *file, struct stat *now)
{
    return file->fd >= 0 && fstat(file->fd, now) == 0 && now->st_dev == file->opened.st_dev &&
           now->st_ino == file->opened.st_ino;
}

/* Leaves the descriptor alone if it has become the program's. Not a cancellation point. */
static inline void clf__kept_file_close(struct clf_kept_file *file)
{
    if (clf__kept_file_is_open(file, &(struct stat){0}))
        syscall(SYS_close, file->fd);
    file->fd = -1;
}

#endif
