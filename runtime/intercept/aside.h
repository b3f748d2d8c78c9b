/* Making a call *aside*: on a thread of its own, while the fiber waits. It is for calls that could
 * be made without blocking only by setting O_NONBLOCK, or not at all. Such a wait may have no end,
 * so a pool would let some calls starve the rest. The thread has the worker's signal mask. */
#ifndef CLF_INTERCEPT_ASIDE_H
#define CLF_INTERCEPT_ASIDE_H

#include "intercept/scope.h"

#include <sys/syscall.h>

/* Both return a count or a negative error. With `limits` NULL the call always finishes. Otherwise a
 * cancel or the deadline ends it, and its own limit is the kernel's to keep. */
long clf__call_aside(long (*fn)(void *arg), void *arg, const struct clf_limits *limits);
long clf__syscall_aside(const struct clf_limits *limits, const long arguments[7]);

#define SYSCALL_ASIDE(limits, name, ...) \
    clf__syscall_aside(limits, (const long[7]){SYS_##name, __VA_ARGS__})

/* The same, ended by the scope's limits alone. */
#define SYSCALL_ASIDE_IN_SCOPE(...)                               \
    __extension__({                                               \
        struct clf_limits of_scope = clf__limits(CLF_FOREVER, 0); \
        SYSCALL_ASIDE(&of_scope, __VA_ARGS__);                    \
    })

#endif
