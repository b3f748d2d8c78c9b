/* The hooks of calls that always finish: syncs of files, and waits for a child, a thread or a
 * semaphore. */
#include "intercept/aside.h"

#include <clearfiber/io.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static long sync_file(__typeof__(&clf_fsync) ours, __typeof__(&fsync) libcs, int fd)
{
    clf_shield_begin();
    int result = ours(fd, CLF_FOREVER);
    clf_shield_end();
    return result == -EAGAIN ? clf__outcome(libcs(fd)) : result;
}

HOOK int fsync(int fd)
{
    return INTERCEPTS() ? (int)AS_LIBC(sync_file(clf_fsync, NEXT(fsync), fd)) : NEXT(fsync)(fd);
}

HOOK int fdatasync(int fd)
{
    if (!INTERCEPTS())
        return NEXT(fdatasync)(fd);
    return (int)AS_LIBC(sync_file(clf_fdatasync, NEXT(fdatasync), fd));
}

HOOK int syncfs(int fd)
{
    return INTERCEPTS() ? (int)AS_LIBC(SYSCALL_ASIDE(NULL, syncfs, fd)) : NEXT(syncfs)(fd);
}

HOOK int sync_file_range(int fd, off64_t offset, off64_t length, unsigned flags)
{
    if (!INTERCEPTS())
        return NEXT(sync_file_range)(fd, offset, length, flags);
    return (int)AS_LIBC(SYSCALL_ASIDE(NULL, sync_file_range, fd, offset, length, flags));
}

HOOK int msync(void *start, size_t size, int flags)
{
    if (!INTERCEPTS() || !(flags & MS_SYNC))
        return NEXT(msync)(start, size, flags);
    return (int)AS_LIBC(SYSCALL_ASIDE(NULL, msync, (long)start, (long)size, flags));
}

static long lock_file(int fd, int operation)
{
    long result = clf__outcome(NEXT(flock)(fd, operation | LOCK_NB));
    return result == -EWOULDBLOCK ? SYSCALL_ASIDE(NULL, flock, fd, operation) : result;
}

HOOK int flock(int fd, int operation)
{
    if (!INTERCEPTS() || (operation & LOCK_NB))
        return NEXT(flock)(fd, operation);
    return (int)AS_LIBC(lock_file(fd, operation));
}

static pid_t wait_for_child(pid_t pid, int *status, int options, struct rusage *usage)
{
    pid_t result = NEXT(wait4)(pid, status, options | WNOHANG, usage);
    if (result != 0 || (options & WNOHANG))
        return result;
    return (pid_t)AS_LIBC(SYSCALL_ASIDE(NULL, wait4, pid, (long)status, options, (long)usage));
}

#define WAIT4(...) (INTERCEPTS() ? wait_for_child : NEXT(wait4))(__VA_ARGS__)

HOOK pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    return WAIT4(pid, status, options, usage);
}

HOOK pid_t wait3(int *status, int options, struct rusage *usage)
{
    return WAIT4(-1, status, options, usage);
}

HOOK pid_t waitpid(pid_t pid, int *status, int options)
{
    return WAIT4(pid, status, options, NULL);
}

HOOK pid_t wait(int *status)
{
    return WAIT4(-1, status, 0, NULL);
}

HOOK int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    if (!INTERCEPTS() || (options & WNOHANG))
        return NEXT(waitid)(type, id, info, options);
    return (int)AS_LIBC(SYSCALL_ASIDE(NULL, waitid, type, id, (long)info, options));
}

static long run_command(void *command)
{
    return clf__outcome(NEXT(system)(command));
}

HOOK int system(const char *command)
{
    if (!INTERCEPTS())
        return NEXT(system)(command);
    return (int)AS_LIBC(clf__call_aside(run_command, (void *)(uintptr_t)command, NULL));
}

static long close_command(void *stream)
{
    return clf__outcome(NEXT(pclose)(stream));
}

HOOK int pclose(FILE *stream)
{
    if (!INTERCEPTS())
        return NEXT(pclose)(stream);
    return (int)AS_LIBC(clf__call_aside(close_command, stream, NULL));
}

struct joining {
    pthread_t thread;
    void **result;
};

static long join_thread(void *opaque)
{
    const struct joining *joining = opaque;
    return NEXT(pthread_join)(joining->thread, joining->result);
}

HOOK int pthread_join(pthread_t thread, void **result)
{
    if (!INTERCEPTS() || pthread_equal(thread, pthread_self()))
        return NEXT(pthread_join)(thread, result);
    return (int)AS_LIBC(clf__call_aside(join_thread, &(struct joining){thread, result}, NULL));
}

struct taking {
    sem_t *semaphore;
    clockid_t clock;
    const struct timespec *limit;
};

static long take_semaphore(void *opaque)
{
    const struct taking *taking = opaque;
    return clf__outcome(taking->limit
                            ? NEXT(sem_clockwait)(taking->semaphore, taking->clock, taking->limit)
                            : NEXT(sem_wait)(taking->semaphore));
}

/* A signal handler may post, so a post cannot be made to wake a fiber. */
static long take_or_wait(struct taking taking)
{
    return sem_trywait(taking.semaphore) == 0 ? 0 : clf__call_aside(take_semaphore, &taking, NULL);
}

HOOK int sem_wait(sem_t *semaphore)
{
    if (!INTERCEPTS())
        return NEXT(sem_wait)(semaphore);
    return (int)AS_LIBC(take_or_wait((struct taking){.semaphore = semaphore}));
}

HOOK int sem_timedwait(sem_t *semaphore, const struct timespec *limit)
{
    if (!INTERCEPTS() || !clf__is_valid_time(limit))
        return NEXT(sem_timedwait)(semaphore, limit);
    return (int)AS_LIBC(take_or_wait((struct taking){semaphore, CLOCK_REALTIME, limit}));
}

HOOK int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *limit)
{
    if (!INTERCEPTS() || !clf__is_valid_time(limit))
        return NEXT(sem_clockwait)(semaphore, clock, limit);
    return (int)AS_LIBC(take_or_wait((struct taking){semaphore, clock, limit}));
}

ANCHOR(finishing);
