/* What the library remembers of each descriptor number, for the whole process.
 *
 * A program may close a descriptor without clf_close, and get the same number for another file. So
 * every field but the counts and the waiters is only a hint: a stale one costs a system call or a
 * poll, but never data or a wake-up. */
#ifndef CLF_IO_DESCRIPTOR_H
#define CLF_IO_DESCRIPTOR_H

#include "base/compiler.h"
#include "sched/wait.h"

#define CLF_CLOSING 0x80000000U

/* For observers: what the library's own calls have shown a socket to be. */
enum clf_descriptor_role {
    CLF_ROLE_UNKNOWN,
    CLF_ROLE_LISTENER,
    CLF_ROLE_ACCEPTED,
    CLF_ROLE_CONNECTED,
};

struct clf_descriptor {
    struct clf_waitq queue;  /* each waiter's `data` is a clf_interest */
    struct clf_task *closer; /* under the lock: the task that waits in clf_close for the users */
    struct clf_task *_Atomic last_waiter; /* only for prefetching */
    /* The count of calls in progress, plus CLF_CLOSING. clf_close does not free the number until
     * they have left, so none of them can touch another file that reuses it. */
    _Atomic uint32_t users;
    _Atomic uint32_t output_waits; /* how many of those calls have waited for POLLOUT */
    _Atomic uint32_t watcher;      /* the id of the poller that last watched it, or 0 */
    _Atomic int number;            /* for dumps */
    _Atomic uint8_t role;
    _Atomic bool is_not_socket;
    _Atomic bool short_read_drains; /* it is a stream socket, and the peer has not closed */
    _Atomic bool is_drained;        /* from such a short read until a poll sees input */
} __attribute__((aligned(64)));

/* NULL if nobody has used that number. */
struct clf_descriptor *clf__descriptor_find(int fd);

/* Begins a call. Returns 0, -EBADF or -ENOMEM. */
int clf__descriptor_enter(int fd, struct clf_descriptor **descriptor);
void clf__descriptor_leave(struct clf_descriptor *descriptor);

/* The number now names a new file, or none. NULL is ignored. */
void clf__descriptor_forget(struct clf_descriptor *descriptor);

/* The number now names a new socket. A negative one is ignored. */
void clf__descriptor_assign(int fd, enum clf_descriptor_role role);

/* The answer is exact under the descriptor's lock, since clf_close sets the flag under it. */
static inline bool clf__descriptor_is_closing(const struct clf_descriptor *descriptor)
{
    return CLF_PEEK(descriptor->users) & CLF_CLOSING;
}

/* Adds an armed task's waiter, or ends that wait with -EBADF if the descriptor is closing. */
void clf__descriptor_add_waiter(struct clf_descriptor *descriptor, struct clf_waiter *waiter);

static inline void clf__descriptor_remove_waiter(struct clf_descriptor *descriptor,
                                                 struct clf_waiter *waiter)
{
    clf__waiter_leave(&descriptor->queue.lock, &descriptor->queue.waiters, waiter);
}

#endif
