/* A worker's poller: an epoll set and, if the runtime wants one and the kernel allows, an io_uring
 * ("the ring"). It is made at the worker's first I/O. Only that worker's thread touches it.
 *
 * Both back ends try a call, and wait for readiness if it would block. The io_uring back end also
 * makes many fibers' socket calls at once (see batch.h), and carries out operations on files.
 * An idle worker sleeps in epoll if the ring has none of those. Otherwise it sleeps in the ring,
 * which then also polls the epoll set.
 *
 * Where there are other workers, migratable fibers wait in a second, *shared* poller. It has only
 * an epoll set, which is a member of the first. A worker that relieves this one (see
 * sched/relief.h) may read that set too. */
#ifndef CLF_IO_POLLER_H
#define CLF_IO_POLLER_H

#include "base/compiler.h"
#include "io/batch.h"
#include "sched/wait.h"

#include <clearfiber/io.h>

#include <sys/epoll.h>

struct clf_io_poller {
    struct clf_poller hooks;
    struct clf_worker *worker;
    uint32_t id; /* above 0, and never used again */
    int epoll;
    /* Changes whenever a descriptor may have left the set under a call that had watched it, or
     * another worker has taken events from it. No two pollers ever have the same, and none has 0.
     */
    _Atomic uint64_t epoch;
    struct clf_io_poller *shared; /* or NULL */
    bool is_shared;
    unsigned streak; /* calls in a row that did not wait */
    bool lacks_pwait2;

    struct clf_ring *ring; /* or NULL */
    bool ring_is_refused;
    char no_ring_because[128];

    int event_count;
    struct epoll_event events[CLF_BATCH_MAX];
    struct clf_batch batch;
};

int clf__poller_create(struct clf_worker *worker);

/* Returns 0, -EMFILE, -ENFILE or -ENOMEM. */
static inline int clf__poller_get(struct clf_worker *worker, struct clf_io_poller **poller)
{
    int error = CLF_LIKELY(CLF_PEEK(worker->poller)) ? 0 : clf__poller_create(worker);
    *poller = (struct clf_io_poller *)CLF_PEEK(worker->poller);
    return error;
}

int clf__poller_get_shared(struct clf_io_poller **poller);

/* The poller in which a fiber waits for readiness. Returns as clf__poller_get does. */
static inline int clf__poller_for_wait(const struct clf_task *self, struct clf_io_poller **poller)
{
    int error = clf__poller_get(self->worker, poller);
    if (CLF_UNLIKELY(error))
        return error;
    (*poller)->streak = 0;
    return CLF_LIKELY(self->kind == CLF_PINNED) ? 0 : clf__poller_get_shared(poller);
}

void clf__poller_new_epoch(struct clf_io_poller *poller);

/* The ring to use for that kind of descriptor, or NULL. It is made at the first need. */
struct clf_ring *clf__poller_ring(struct clf_io_poller *poller, enum clf_io_kind kind);

/* The kernel has begun to refuse the ring. */
void clf__poller_give_up_ring(struct clf_io_poller *poller);

/* The ring on which `self` should carry out an operation on a file, or NULL. */
struct clf_ring *clf__ring_for_files(const struct clf_task *self);

/* Begins a call on a socket or pipe: checks for a cancel, and yields now and then, so that a
 * descriptor that is always ready cannot starve the worker's other fibers. */
int clf__io_begin(struct clf_task *self);

#endif
