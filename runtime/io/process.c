/* Waiting for a signal or a child, through descriptors made for the wait. */
#include "base/clock.h"
#include "base/own_fd.h"
#include "io/ready.h"
#include "io/system.h"

#include <clearfiber/io.h>

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

#define CHILD_POLL_NS (10 * CLF_MILLISECOND)

static bool are_blocked(const sigset_t *signals)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(signals, number) == 1 && sigismember(&blocked, number) != 1)
            return false;
    return true;
}

struct own_wait {
    int fd; /* made for the wait; or negative */
    clf_deadline deadline;
    pid_t pid;
    int *status;
};

static void close_own(void *opaque)
{
    struct own_wait *wait = opaque;
    if (wait->fd >= 0)
        clf_close(wait->fd);
    wait->fd = -1;
}

static __attribute__((noinline)) int run_as_thread(int (*body)(struct own_wait *),
                                                   struct own_wait *wait)
{
    int result;
    pthread_cleanup_push(close_own, wait);
    result = body(wait);
    pthread_cleanup_pop(0);
    return result;
}

/* Calls `body`, and closes the descriptor, even if pthread_cancel ends a plain thread meanwhile. */
static int run_and_close(int (*body)(struct own_wait *), struct own_wait *wait)
{
    clf__descriptor_forget(clf__descriptor_find(wait->fd));
    int result = clf_self() ? body(wait) : run_as_thread(body, wait);
    close_own(wait);
    return result;
}

static int take_signal(struct own_wait *wait)
{
    struct signalfd_siginfo taken;
    ssize_t result = clf_read(wait->fd, &taken, sizeof taken, wait->deadline);
    return result < 0 ? (int)result : (int)taken.ssi_signo;
}

int clf_wait_signal(const sigset_t *signals, clf_deadline deadline)
{
    if (!signals || !are_blocked(signals))
        return -EINVAL;
    int fd = clf__own_fd(clf__int_result(signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK)));
    return fd < 0 ? fd
                  : run_and_close(take_signal, &(struct own_wait){.fd = fd, .deadline = deadline});
}

/* Without a pidfd, as before Linux 5.3, all we can do is look again soon. */
static int wait_for_change(struct own_wait *wait)
{
    if (wait->fd >= 0)
        return clf_poll(&(struct pollfd){wait->fd, POLLIN, 0}, 1, wait->deadline);
    if (wait->deadline.nanoseconds <= clf__now())
        return clf__last_try(&wait->deadline);
    clf_deadline soon = clf_after(CHILD_POLL_NS);
    return clf_sleep(soon.nanoseconds < wait->deadline.nanoseconds ? soon : wait->deadline);
}

static int reap(struct own_wait *wait)
{
    int result = 0;
    while (result >= 0 &&
           (result = clf__int_result(waitpid(wait->pid, wait->status, WNOHANG))) == 0) {
        result = wait_for_change(wait);
        /* A child that is being traced ends before its parent may reap it. */
        if (result > 0)
            close_own(wait);
    }
    return result < 0 ? result : 0;
}

int clf_wait_child(pid_t pid, int *status, clf_deadline deadline)
{
    if (pid <= 0)
        return -EINVAL;
    if (clf_cancelled())
        return -ECANCELED;
    int pidfd = clf__own_fd(CLF_SYSCALL(pidfd_open, pid, 0));
    return run_and_close(reap, &(struct own_wait){pidfd, deadline, pid, status});
}
