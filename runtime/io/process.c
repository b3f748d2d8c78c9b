/* Waiting for a signal or a child, through descriptors made for the wait. */
#include "base/clock.h"
#include "io/descriptor.h"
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

int clf_wait_signal(const sigset_t *signals, clf_deadline deadline)
{
    if (!signals || !are_blocked(signals))
        return -EINVAL;
    int fd = clf__int_result(signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (fd < 0)
        return fd;
    clf__descriptor_forget(clf__descriptor_find(fd));
    struct signalfd_siginfo taken;
    ssize_t result = clf_read(fd, &taken, sizeof taken, deadline);
    clf_close(fd);
    return result < 0 ? (int)result : (int)taken.ssi_signo;
}

/* Without a pidfd, as before Linux 5.3, all we can do is look again soon. */
static int wait_for_change(int pidfd, clf_deadline deadline)
{
    if (pidfd >= 0)
        return clf_poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, deadline);
    if (deadline.nanoseconds <= clf__now())
        return -ETIMEDOUT;
    clf_deadline soon = clf_after(CHILD_POLL_NS);
    return clf_sleep(soon.nanoseconds < deadline.nanoseconds ? soon : deadline);
}

int clf_wait_child(pid_t pid, int *status, clf_deadline deadline)
{
    if (pid <= 0)
        return -EINVAL;
    int result = clf_cancelled() ? -ECANCELED : 0, pidfd = CLF_SYSCALL(pidfd_open, pid, 0);
    while (result >= 0 && (result = clf__int_result(waitpid(pid, status, WNOHANG))) == 0) {
        result = wait_for_change(pidfd, deadline);
        /* A child that is being traced ends before its parent may reap it. */
        if (result > 0) {
            clf_close(pidfd);
            pidfd = -1;
        }
    }
    if (pidfd >= 0)
        clf_close(pidfd);
    return result < 0 ? result : 0;
}
