/* A worker's poller: an epoll set and, if the runtime wants one and the kernel allows, an io_uring
 * ("the ring"). It is made at the worker's first I/O. Only that worker's thread touches it.
 *
 * The epoll back end tries a call, and waits for readiness if it would block. The io_uring back
 * end carries out socket and file transfers itself, and waits for readiness for everything else.
 * An idle worker sleeps in epoll if the ring has no requests. Otherwise it sleeps in the ring,
 * which then also polls the epoll set. */
#ifndef CLF_IO_POLLER_H
#define CLF_IO_POLLER_H

#include "base/compiler.h"
#include "sched/wait.h"

#include <clearfiber/io.h>

#include <sys/epoll.h>

enum {
    CLF_EVENTS_MAX = 256
};

struct clf_io_poller {
    struct clf_poller hooks;
    struct clf_worker *worker;
    uint32_t id; /* above 0, and never used again */
    int epoll;
    unsigned streak; /* calls in a row that did not wait */
    bool lacks_pwait2;

    struct clf_ring *ring; /* or NULL */
    bool ring_was_tried;
    char no_ring_because[128];

    int event_count;
    struct epoll_event events[CLF_EVENTS_MAX];
};

int clf__poller_create(struct clf_worker *worker);

/* Returns 0, -EMFILE, -ENFILE or -ENOMEM. */
static inline int clf__poller_get(struct clf_worker *worker, struct clf_io_poller **poller)
{
    int error = CLF_LIKELY(CLF_PEEK(worker->poller)) ? 0 : clf__poller_create(worker);
    *poller = (struct clf_io_poller *)CLF_PEEK(worker->poller);
    return error;
}

/* The ring that `self` should use for that kind of descriptor, or NULL. */
struct clf_ring *clf__ring_for(const struct clf_task *self, enum clf_io_kind kind);

/* Begins a call on a socket or pipe: checks for a cancel, and yields now and then, so that a
 * descriptor that is always ready cannot starve the worker's other fibers. */
int clf__io_begin(struct clf_task *self);

#endif
