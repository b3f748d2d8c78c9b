/* Knowing when a signal handler runs, since its calls must not park the fiber that it interrupted.
 * Each handler is installed behind a trampoline, which the program never sees. */
#include "intercept/scope.h"

#include <signal.h>

typedef void handler_fn(int number, siginfo_t *info, void *context);

struct handler {
    handler_fn *_Atomic fn; /* a handler of one argument ignores the others */
    atomic_bool runs_unblocked;
};

static struct handler handlers[NSIG];

struct handling {
    const clf_fiber *fiber;
    int number; /* or 0 */
};

static __thread __attribute__((tls_model("initial-exec"))) volatile struct handling handling;

static void clf_signal_trampoline(int number, siginfo_t *info, void *context)
{
    struct handling outer = handling;
    handling = (struct handling){clf_self(), number};
    handlers[number].fn(number, info, context);
    handling = outer;
}

bool clf__is_in_signal_handler(const clf_fiber *self)
{
    int number = handling.number;
    sigset_t blocked;
    if (CLF_LIKELY(number == 0))
        return false;
    /* The handler may have left by siglongjmp, which unblocks its signal. */
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (handling.fiber == self &&
        (handlers[number].runs_unblocked || sigismember(&blocked, number)))
        return true;
    handling.number = 0;
    return false;
}

static handler_fn *widen(sighandler_t fn)
{
    return (handler_fn *)(clf_any_fn *)fn;
}

static sighandler_t narrow(handler_fn *fn)
{
    return (sighandler_t)(clf_any_fn *)fn;
}

/* Returns what to install in its place. The kernel refuses only signals that can have no handler,
 * so the table need not be put back after a failure. */
static sighandler_t remember(int number, sighandler_t fn, bool runs_unblocked)
{
    if (fn == SIG_DFL || fn == SIG_IGN || fn == SIG_ERR || widen(fn) == clf_signal_trampoline)
        return fn;
    handlers[number].runs_unblocked = runs_unblocked;
    handlers[number].fn = widen(fn);
    return narrow(clf_signal_trampoline);
}

static sighandler_t unwrap(sighandler_t installed, handler_fn *remembered)
{
    return widen(installed) == clf_signal_trampoline ? narrow(remembered) : installed;
}

HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number <= 0 || number >= NSIG)
        return NEXT(sigaction)(number, action, old);
    handler_fn *remembered = handlers[number].fn;
    struct sigaction wrapped;
    if (action) {
        wrapped = *action;
        wrapped.sa_handler = remember(number, action->sa_handler, action->sa_flags & SA_NODEFER);
    }
    int result = NEXT(sigaction)(number, action ? &wrapped : NULL, old);
    if (result == 0 && old)
        old->sa_handler = unwrap(old->sa_handler, remembered);
    return result;
}

static sighandler_t install(__typeof__(&signal) how, int number, sighandler_t fn,
                            bool runs_unblocked)
{
    if (number <= 0 || number >= NSIG)
        return how(number, fn);
    handler_fn *remembered = handlers[number].fn;
    return unwrap(how(number, remember(number, fn, runs_unblocked)), remembered);
}

HOOK sighandler_t signal(int number, sighandler_t fn)
{
    return install(NEXT(signal), number, fn, false);
}

HOOK sighandler_t sysv_signal(int number, sighandler_t fn)
{
    return install(NEXT(sysv_signal), number, fn, true);
}

ALSO(bsd_signal, signal);
ALSO(__sysv_signal, sysv_signal); /* what `signal` means under strict ISO C */
