/* The library wraps a few of libc's functions, to see threads begin and the process end, and to
 * keep its signal unblocked. The wrappers have no symbol version, so they satisfy a reference to
 * any version. */
#ifndef CLF_SAMPLER_WRAP_H
#define CLF_SAMPLER_WRAP_H

#include <stdbool.h>

#define CLF_WRAPPER __attribute__((visibility("default")))

// clang-format off
#define CLF_WRAPPED(X) \
    X(pthread_create) X(thrd_create) \
    X(_exit) X(execve) X(execvpe) X(fexecve) X(execveat) \
    X(sigaction) X(signal) X(__sysv_signal) \
    X(sigprocmask) X(pthread_sigmask) X(sigwait) X(sigwaitinfo) X(sigtimedwait) X(signalfd)
// clang-format on

enum clf_wrapped {
#define X(name) CLF_WRAPPED_##name,
    CLF_WRAPPED(X)
#undef X
    CLF_WRAPPED_COUNT
};

/* The real function behind a wrapper. Signal-safe once the library's constructors have run. */
#define CLF_NEXT(name) ((__typeof__(name) *)clf__next_function(CLF_WRAPPED_##name))
void *clf__next_function(enum clf_wrapped which);

/* False if the library was loaded by dlopen, or after libc, since calls then go straight to
 * libc. */
bool clf__are_wrappers_in_use(void);

/* From now on, a signal that ends the process by default saves the samples first. */
void clf__watch_ending_signals(void);

#endif
