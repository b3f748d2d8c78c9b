/* Keeps our signal out of the sets that the program blocks or waits for. If it were blocked it
 * would give no samples, and would stay pending until it woke a sigwait or interrupted a
 * pselect. */
#include "sampler.h"
#include "wrap.h"

#include <signal.h>
#include <sys/signalfd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
CLF_WRAPPER int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return CLF_NEXT(sigprocmask)(
        how, how == SIG_UNBLOCK ? set : clf__without_our_signal(set, &copy), old);
}

CLF_WRAPPER int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return CLF_NEXT(pthread_sigmask)(
        how, how == SIG_UNBLOCK ? set : clf__without_our_signal(set, &copy), old);
}

CLF_WRAPPER int sigwait(const sigset_t *set, int *number)
{
    sigset_t copy;
    return CLF_NEXT(sigwait)(clf__without_our_signal(set, &copy), number);
}

CLF_WRAPPER int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    sigset_t copy;
    return CLF_NEXT(sigwaitinfo)(clf__without_our_signal(set, &copy), info);
}

CLF_WRAPPER int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    sigset_t copy;
    return CLF_NEXT(sigtimedwait)(clf__without_our_signal(set, &copy), info, timeout);
}

CLF_WRAPPER int signalfd(int fd, const sigset_t *set, int flags)
{
    sigset_t copy;
    return CLF_NEXT(signalfd)(fd, clf__without_our_signal(set, &copy), flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
