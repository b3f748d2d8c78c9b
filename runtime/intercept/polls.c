/* The hooks of poll, select and epoll's waits. A call with a signal mask waits for signals too,
 * which only a thread can do, so it is made aside. */
#include "intercept/aside.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>

#define KERNEL_MASK_SIZE (NSIG / 8)

static struct clf_limits limits_in_milliseconds(int timeout)
{
    return clf__limits(timeout < 0 ? CLF_FOREVER : clf_after(timeout * CLF_MILLISECOND), 0);
}

/* Whether a call with that timeout returns at once, perhaps with EINVAL. */
static bool is_instant(const struct timespec *timeout)
{
    return timeout && (!clf__is_valid_time(timeout) || (!timeout->tv_sec && !timeout->tv_nsec));
}

static long poll_within(struct pollfd *fds, nfds_t count, struct clf_limits limits)
{
    return clf__limits_apply(&limits, clf__await(fds, count, limits.first));
}

HOOK int poll(struct pollfd *fds, nfds_t count, int timeout)
{
    if (timeout == 0 || !INTERCEPTS() || (!fds && count > 0))
        return CLF_UNLIKELY(count == 0 && clf__answers_probe(fds))
                   ? 0
                   : NEXT(poll)(fds, count, timeout);
    return (int)AS_LIBC(poll_within(fds, count, limits_in_milliseconds(timeout)));
}

HOOK int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
               const sigset_t *mask)
{
    if (!INTERCEPTS() || is_instant(timeout) || (!fds && count > 0))
        return NEXT(ppoll)(fds, count, timeout, mask);
    struct timespec left = timeout ? *timeout : (struct timespec){0};
    return (int)AS_LIBC(mask ? SYSCALL_ASIDE_IN_SCOPE(ppoll, (long)fds, (long)count,
                                                      timeout ? (long)&left : 0, (long)mask,
                                                      KERNEL_MASK_SIZE)
                             : poll_within(fds, count, clf__limits(clf__deadline_in(timeout), 0)));
}

enum {
    SET_COUNT = 3,
    FDS_ON_STACK = 16,
};

/* What select asks for in each of its sets, and what it takes for an answer. */
static const short asked[SET_COUNT] = {POLLIN, POLLOUT, POLLPRI};
static const short answers[SET_COUNT] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};

/* A program may allocate sets larger than an fd_set. */
static unsigned long *word_of(fd_set *set, int fd)
{
    return (unsigned long *)set + fd / NFDBITS;
}

static short events_in(fd_set *const sets[SET_COUNT], int fd)
{
    int events = 0;
    for (int i = 0; i < SET_COUNT; i++)
        events |= sets[i] && (*word_of(sets[i], fd) >> fd % NFDBITS & 1) ? asked[i] : 0;
    return (short)events;
}

/* Returns how many bits select would set, or -EBADF. With `sets`, it sets them. */
static long count_answers(const struct pollfd *fds, size_t count, fd_set *const *sets)
{
    long total = 0;
    for (const struct pollfd *entry = fds; entry < fds + count; entry++) {
        if (entry->revents & POLLNVAL)
            return -EBADF;
        for (int i = 0; i < SET_COUNT; i++) {
            bool is_set = (entry->events & asked[i]) && (entry->revents & answers[i]);
            total += is_set;
            if (is_set && sets)
                *word_of(sets[i], entry->fd) |= 1UL << entry->fd % NFDBITS;
        }
    }
    return total;
}

static long await_answers(struct pollfd *fds, size_t count, const struct clf_limits *limits)
{
    for (;;) {
        long result = clf__await(fds, count, limits->first);
        if (result < 0 || (result = count_answers(fds, count, NULL)) != 0)
            return clf__limits_apply(limits, result);
        /* poll reports a hang-up that select would sleep through. */
        for (size_t i = 0; i < count; i++)
            fds[i].fd = fds[i].revents ? -1 : fds[i].fd;
    }
}

static long select_within(int end, fd_set *const sets[SET_COUNT], const struct clf_limits *limits)
{
    size_t count = 0;
    for (int fd = 0; fd < end; fd++)
        count += events_in(sets, fd) != 0;
    struct pollfd on_stack[FDS_ON_STACK];
    struct pollfd *fds = count > FDS_ON_STACK ? malloc(count * sizeof *fds) : on_stack;
    if (!fds)
        return -ENOMEM;
    count = 0;
    for (int fd = 0; fd < end; fd++)
        if (events_in(sets, fd))
            fds[count++] = (struct pollfd){fd, events_in(sets, fd), 0};
    long result = await_answers(fds, count, limits);
    for (int i = 0; result >= 0 && i < SET_COUNT; i++)
        for (int fd = 0; sets[i] && fd < end; fd += NFDBITS)
            *word_of(sets[i], fd) = 0;
    if (result > 0)
        count_answers(fds, count, sets);
    if (fds != on_stack)
        free(fds);
    return result;
}

/* The kernel reads no further than the process's table of descriptors, so programs pass counts such
 * as getdtablesize() with ordinary sets. Only it knows how far is safe. */
static bool is_beyond_an_fd_set(int end)
{
    return end > FD_SETSIZE;
}

static long select_aside(int end, fd_set *const sets[SET_COUNT], struct timespec *left,
                         const sigset_t *mask)
{
    const long mask_and_size[] = {(long)mask, KERNEL_MASK_SIZE};
    return SYSCALL_ASIDE_IN_SCOPE(pselect6, end, (long)sets[0], (long)sets[1], (long)sets[2],
                                  (long)left, (long)mask_and_size);
}

/* Leaves in *timeout the time that is left. */
static long select_for(int end, fd_set *const sets[SET_COUNT], struct timespec *timeout,
                       const sigset_t *mask)
{
    if (mask || is_beyond_an_fd_set(end))
        return select_aside(end, sets, timeout, mask);
    struct clf_limits limits = clf__limits(clf__deadline_in(timeout), 0);
    long result = select_within(end, sets, &limits);
    int64_t left = limits.own.nanoseconds - clf_after(0).nanoseconds;
    if (timeout)
        *timeout = left > 0 ? (struct timespec){left / CLF_SECOND, left % CLF_SECOND}
                            : (struct timespec){0};
    return result;
}

HOOK int select(int end, fd_set *readable, fd_set *writable, fd_set *urgent,
                struct timeval *timeout)
{
    struct timespec left = {0};
    if (timeout && timeout->tv_usec >= 0 && timeout->tv_sec >= 0 && timeout->tv_sec < INT64_MAX / 2)
        left = (struct timespec){timeout->tv_sec + timeout->tv_usec / 1000000,
                                 timeout->tv_usec % 1000000 * 1000};
    else if (timeout && timeout->tv_usec >= 0 && timeout->tv_sec > 0)
        left.tv_sec = timeout->tv_sec;
    if (!INTERCEPTS() || end < 0 || (timeout && is_instant(&left)))
        return NEXT(select)(end, readable, writable, urgent, timeout);
    fd_set *const sets[] = {readable, writable, urgent};
    int result = (int)AS_LIBC(select_for(end, sets, timeout ? &left : NULL, NULL));
    if (timeout)
        *timeout = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
    return result;
}

HOOK int pselect(int end, fd_set *readable, fd_set *writable, fd_set *urgent,
                 const struct timespec *timeout, const sigset_t *mask)
{
    if (!INTERCEPTS() || end < 0 || is_instant(timeout))
        return NEXT(pselect)(end, readable, writable, urgent, timeout, mask);
    struct timespec left = timeout ? *timeout : (struct timespec){0};
    fd_set *const sets[] = {readable, writable, urgent};
    return (int)AS_LIBC(select_for(end, sets, timeout ? &left : NULL, mask));
}

static long epoll_within(int fd, struct epoll_event *events, int room, struct clf_limits limits)
{
    for (;;) {
        long result = clf__outcome(NEXT(epoll_wait)(fd, events, room, 0));
        if (result != 0 ||
            (result = clf__await(&(struct pollfd){fd, POLLIN, 0}, 1, limits.first)) < 0)
            return clf__limits_apply(&limits, result);
    }
}

HOOK int epoll_wait(int fd, struct epoll_event *events, int room, int timeout)
{
    if (!INTERCEPTS() || timeout == 0)
        return NEXT(epoll_wait)(fd, events, room, timeout);
    return (int)AS_LIBC(epoll_within(fd, events, room, limits_in_milliseconds(timeout)));
}

HOOK int epoll_pwait(int fd, struct epoll_event *events, int room, int timeout,
                     const sigset_t *mask)
{
    if (!INTERCEPTS() || timeout == 0)
        return NEXT(epoll_pwait)(fd, events, room, timeout, mask);
    return (int)AS_LIBC(mask ? SYSCALL_ASIDE_IN_SCOPE(epoll_pwait, fd, (long)events, room, timeout,
                                                      (long)mask, KERNEL_MASK_SIZE)
                             : epoll_within(fd, events, room, limits_in_milliseconds(timeout)));
}

HOOK int epoll_pwait2(int fd, struct epoll_event *events, int room, const struct timespec *timeout,
                      const sigset_t *mask)
{
    if (!INTERCEPTS() || is_instant(timeout))
        return NEXT(epoll_pwait2)(fd, events, room, timeout, mask);
    return (int)AS_LIBC(
        mask ? SYSCALL_ASIDE_IN_SCOPE(epoll_pwait2, fd, (long)events, room, (long)timeout,
                                      (long)mask, KERNEL_MASK_SIZE)
             : epoll_within(fd, events, room, clf__limits(clf__deadline_in(timeout), 0)));
}

ANCHOR(polls);
