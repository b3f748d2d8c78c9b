/* Saves the samples before a signal ends the process. Our handler stands in for SIG_DFL, and the
 * program is told SIG_DFL: Python, for one, handles Ctrl-C only if it finds the default there, and
 * later restores the default in order to die by it. */
#include "sampler.h"
#include "wrap.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool is_watching;

static bool is_watched(int number)
{
    return atomic_load(&is_watching) &&
           (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGPIPE);
}

static void save_and_die(int number)
{
    struct sigaction ours;
    sigset_t set;
    clf__sampler_save();
    CLF_NEXT(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    /* Only process 1 gets here: by default it ignores these. */
    CLF_NEXT(sigaction)(number, &ours, NULL);
}

static const struct sigaction stand_in = {.sa_handler = save_and_die,
                                          .sa_flags = SA_ONSTACK | SA_RESTART};

void clf__watch_ending_signals(void)
{
    atomic_store(&is_watching, clf__are_wrappers_in_use());
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (is_watched(number) && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler == SIG_DFL)
            sigaction(number, &action, NULL);
}

static sighandler_t set_handler(sighandler_t (*next)(int, sighandler_t), int number,
                                sighandler_t handler)
{
    struct sigaction old;
    if (handler == SIG_DFL && is_watched(number))
        return sigaction(number, &stand_in, &old) == 0 ? old.sa_handler : SIG_ERR;
    handler = next(number, handler);
    return handler == save_and_die ? SIG_DFL : handler;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
CLF_WRAPPER int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (is_watched(number) && action && action->sa_handler == SIG_DFL)
        action = &stand_in;
    int result = CLF_NEXT(sigaction)(number, action, old);
    if (result == 0 && old && old->sa_handler == save_and_die)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

CLF_WRAPPER sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(CLF_NEXT(signal), number, handler);
}

/* What signal() is called in strictly standard C. */
CLF_WRAPPER sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(CLF_NEXT(__sysv_signal), number, handler);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
