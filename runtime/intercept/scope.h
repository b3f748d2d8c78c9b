/* Which calls are intercepted, and what ends their waits. */
#ifndef CLF_INTERCEPT_SCOPE_H
#define CLF_INTERCEPT_SCOPE_H

#include "intercept/next.h"
#include "sched/host.h"

#include <errno.h>
#include <poll.h>
#include <sys/types.h>
#include <time.h>

/* False in a signal handler, and for a call by the allocator, whose thread's state another fiber
 * must not find half changed. */
bool clf__may_park(const clf_fiber *self, const void *return_address);

/* For the body of a hook. The first is for calls that need a scope. The second, for locks, gives
 * the fiber that may park, or NULL. */
#define INTERCEPTS() \
    CLF_UNLIKELY(clf__if_may_park(clf__host_intercepting_caller(), __builtin_return_address(0)))
#define PARKING_FIBER() clf__if_may_park(clf__host_caller(), __builtin_return_address(0))

static inline clf_fiber *clf__if_may_park(clf_fiber *self, const void *return_address)
{
    return self && clf__may_park(self, return_address) ? self : NULL;
}

bool clf__is_in_signal_handler(const clf_fiber *self);

/* The functions below, and the bodies of hooks, return a count or a negative error. A hook returns
 * through this. It keeps errno on success, though other fibers of the worker ran meanwhile. */
#define AS_LIBC(body)                                        \
    __extension__({                                          \
        int callers_errno = errno;                           \
        long outcome = (body);                               \
        errno = outcome < 0 ? (int)-outcome : callers_errno; \
        outcome < 0 ? -1 : outcome;                          \
    })

/* The reverse, for a call of libc. */
static inline long clf__outcome(long result)
{
    return result < 0 ? -errno : result;
}

/* When a wait must end. */
struct clf_limits {
    clf_deadline own;   /* the call's timeout, or the socket's */
    clf_deadline first; /* that, or the scope's deadline */
    int own_result;     /* what the call gives once `own` has passed */
};

struct clf_limits clf__limits(clf_deadline own, int own_result);

/* Turns -ETIMEDOUT into the call's own result, if its own limit is what has passed. */
long clf__limits_apply(const struct clf_limits *limits, long result);

/* Returns how many have events, -ETIMEDOUT, -ECANCELED or another error. What is ready already is
 * returned even in a cancelled fiber. */
int clf__await(struct pollfd *fds, size_t count, clf_deadline deadline);

bool clf__is_valid_time(const struct timespec *time);
clf_deadline clf__deadline_in(const struct timespec *length); /* NULL: never */
clf_deadline clf__deadline_at(clockid_t clock, const struct timespec *instant);

/* Prints a line of the two texts on standard error. It needs nothing of libc that we replace. */
void clf__complain(const char *text, const char *more);

/* For the hook of poll: true if this is clf_intercept_begin's test that it is bound. */
bool clf__answers_probe(const struct pollfd *fds);

#endif
