#include "observe/watchdog/blocked.h"

#include "base/own_call.h"
#include "base/signals.h"
#include "interrupted.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum resumption {
    IMPOSSIBLE,
    BY_REPEATING, /* by making the same call again, which the kernel or our handler does */
    BY_FINISHING, /* with restart_syscall(2) */
};

/* We pass this variable's address to restart_syscall, which ignores its arguments, so that we can
 * recognise that call as ours in /proc. */
static const char our_wait;

struct file_job {
    void (*fn)(void *);
    void *argument;
};

static void *clf_file_job_thread(void *argument)
{
    enum {
        CLOSE_RANGE_CALL = 436, /* Linux 5.9; one number on every architecture */
        UNSHARE_FIRST = 2,
    };
    const struct file_job *job = argument;
    /* The new table starts empty, so none of the program's files is held or closed. */
    if (syscall(CLOSE_RANGE_CALL, 0, UINT_MAX, UNSHARE_FIRST) == 0)
        job->fn(job->argument);
    return NULL;
}

void clf__call_with_a_free_descriptor(void (*fn)(void *), void *argument)
{
    errno = 0;
    fn(argument);
    if (errno != EMFILE)
        return;
    struct file_job job = {fn, argument};
    pthread_t thread;
    sigset_t blocked, callers; /* a handler would find its descriptors gone */
    clf__fill_with_asynchronous_signals(&blocked);
    pthread_sigmask(SIG_BLOCK, &blocked, &callers);
    int error = pthread_create(&thread, NULL, clf_file_job_thread, &job);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (!error)
        CLF_OWN_CALL(pthread_join(thread, NULL));
}

struct reading {
    char path[64], *text;
    size_t size;
    ssize_t length;
};

static void read_file(void *argument)
{
    struct reading *reading = argument;
    int fd = open(reading->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    reading->length = CLF_OWN_CALL(read(fd, reading->text, reading->size - 1));
    CLF_OWN_CALL(close(fd));
}

static bool read_task_file(pid_t tid, const char *name, char *text, size_t size)
{
    struct reading reading = {.text = text, .size = size};
    snprintf(reading.path, sizeof reading.path, "/proc/self/task/%d/%s", tid, name);
    clf__call_with_a_free_descriptor(read_file, &reading);
    text[reading.length > 0 ? reading.length : 0] = '\0';
    return reading.length > 0;
}

static bool takes_signal(pid_t tid, int signal)
{
    enum {
        FIELDS_BEFORE_MASK = 29 /* in proc(5), the state is the 3rd and `blocked` the 32nd */
    };
    char text[768];
    const char *field = read_task_file(tid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!field)
        return true;
    if (strncmp(field, ") S", 3) != 0 && strncmp(field, ") R", 3) != 0)
        return false;
    for (int i = 0; field && i <= FIELDS_BEFORE_MASK; i++)
        field = strchr(field + 1, ' ');
    return !field || !(strtoull(field, NULL, 10) >> (signal - 1) & 1);
}

/* A repeated call would start its timeout afresh. */
static bool has_timeout(int fd, int option)
{
    struct timeval limit = {0};
    getsockopt(fd, SOL_SOCKET, option, &limit, &(socklen_t){sizeof limit});
    return limit.tv_sec || limit.tv_usec;
}

/* A receive that already has some of the bytes that it waits for would return those early, so one
 * that waits for several cannot be resumed. */
static enum resumption resuming_receive(int fd, uintptr_t flags)
{
    int least = 1;
    getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &least, &(socklen_t){sizeof least});
    return least > 1 || (flags & MSG_WAITALL) || has_timeout(fd, SO_RCVTIMEO) ? IMPOSSIBLE
                                                                              : BY_REPEATING;
}

/* Any other write may be partly done, and would return a short count. */
static bool is_atomic_write(int fd, size_t size)
{
    struct stat status;
    return size <= PIPE_BUF && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

static enum resumption resuming(long number, const uintptr_t arguments[6])
{
    int fd = (int)arguments[0];
    switch (number) {
    case SYS_restart_syscall:
        return BY_FINISHING;
    /* sleep(3) lets the kernel overwrite its request with the time left, so it can be repeated. */
    case SYS_nanosleep:
        return arguments[0] == arguments[1] ? BY_REPEATING : BY_FINISHING;
    case SYS_clock_nanosleep:
        return (arguments[1] & TIMER_ABSTIME) || arguments[2] == arguments[3] ? BY_REPEATING
                                                                              : BY_FINISHING;
    case SYS_futex: /* every other futex operation has an absolute timeout */
        return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && arguments[3] ? BY_FINISHING
                                                                                  : BY_REPEATING;
#ifdef SYS_poll /* newer architectures have only the later forms of these */
    case SYS_poll:
        return (int)arguments[2] < 0 ? BY_REPEATING : BY_FINISHING;
    case SYS_select:
    case SYS_pause:
        return BY_REPEATING;
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? BY_REPEATING : IMPOSSIBLE;
    case SYS_ppoll: /* the kernel writes the time left back */
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_openat:
        return BY_REPEATING;
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return resuming_receive(fd, 0);
    case SYS_recvmsg:
        return resuming_receive(fd, arguments[2]);
    case SYS_recvfrom:
        return resuming_receive(fd, arguments[3]);
    case SYS_connect:
        return has_timeout(fd, SO_SNDTIMEO) ? IMPOSSIBLE : BY_REPEATING;
    case SYS_write:
        return is_atomic_write(fd, arguments[2]) ? BY_REPEATING : IMPOSSIBLE;
    default:
        return IMPOSSIBLE;
    }
}

enum clf_thread_state clf__blocked_inspect(pid_t tid, int signal, struct clf_blocked_call *call)
{
    char text[256], *rest;
    *call = (struct clf_blocked_call){0};
    /* The call is read last, so that it has the least time to end before we act on it. */
    bool is_open = takes_signal(tid, signal);
    if (!read_task_file(tid, "syscall", text, sizeof text))
        return is_open ? CLF_THREAD_UNSEEN : CLF_THREAD_REFUSES;
    call->number = strtol(text, &rest, 10);
    if (rest == text) /* "running" */
        return is_open ? CLF_THREAD_RUNS : CLF_THREAD_REFUSES;
    for (size_t i = 0; i < 6 && call->number >= 0; i++) /* -1 in a page fault */
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->sp = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, &rest, 16);
    enum resumption how = is_open ? resuming(call->number, call->arguments) : IMPOSSIBLE;
    call->has_time_left = how == BY_FINISHING;
    return how == IMPOSSIBLE ? CLF_THREAD_REFUSES : CLF_THREAD_WAITS;
}

static bool was_cut_short(const struct clf_blocked_call *call, const ucontext_t *context)
{
    return clf__interrupted_pc(context) == call->pc && clf__interrupted_sp(context) == call->sp &&
           clf__interrupted_result(context) == -EINTR &&
           clf__interrupted_call_had(context, call->arguments);
}

/* It jumps, because handlers would otherwise pile up on the stack for as long as the wait lasts. */
void clf__blocked_rejoin(const struct clf_blocked_call *call, const ucontext_t *context)
{
    if (call->number == SYS_restart_syscall && call->arguments[1] == (uintptr_t)&our_wait &&
        was_cut_short(call, context))
        siglongjmp(*(sigjmp_buf *)call->arguments[2], 1);
}

/* Finishes a timed wait inside the handler, because the kernel forgets the call's deadline as soon
 * as any handler returns. If one of the program's own handlers runs meanwhile, the result is EINTR,
 * as it would have been without us. */
static bool finish(ucontext_t *context)
{
    sigjmp_buf again;
    if (sigsetjmp(again, 0))
        return false;
    pthread_sigmask(SIG_SETMASK, &context->uc_sigmask, NULL);
    long result = clf__system_call(SYS_restart_syscall, 0, (long)&our_wait, (long)&again, 0, 0, 0);
    clf__interrupted_call_return(context, result);
    return true;
}

/* Whether a signal that the program handles arrived during our handler. It would have ended the
 * call with EINTR, so the call must not be repeated. A profiler's SIGPROF does not count. */
static bool programs_signal_is_due(const ucontext_t *context)
{
    sigset_t pending;
    struct sigaction action;
    sigpending(&pending);
    for (int signal = 1; signal < NSIG; signal++)
        if (signal != SIGPROF && sigismember(&pending, signal) == 1 &&
            !sigismember(&context->uc_sigmask, signal) && sigaction(signal, NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            return true;
    return false;
}

bool clf__blocked_resume(const struct clf_blocked_call *call, ucontext_t *context)
{
    if (!was_cut_short(call, context))
        return true;
    if (call->has_time_left)
        return finish(context);
    if (!programs_signal_is_due(context))
        clf__interrupted_call_repeat(context, call->number, call->arguments);
    return true;
}
