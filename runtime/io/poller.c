#include "io/poller.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/message.h"
#include "base/own_fd.h"
#include "coro/tools.h"
#include "io/ready.h"
#include "io/ring.h"
#include "io/system.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

enum {
    WAKE_EVENT = -1,
    SHARED_EVENT = -2,
    RELIEF_BATCHES_MAX = 16,
    STREAK_MAX = 32, /* calls in a row that do not wait, before a fiber is made to yield */
};

/* docs/benchmarks.md compares the back ends for each kind of descriptor. */
static const uint32_t default_backends[] = {
    [CLF_IO_SOCKETS] = CLF_IO_URING, [CLF_IO_FILES] = CLF_IO_URING};

static void read_events(struct clf_io_poller *poller, int64_t nanoseconds)
{
    int count = -ENOSYS;
    if (nanoseconds > 0 && nanoseconds != CLF_NEVER && !poller->lacks_pwait2) {
        struct timespec limit = {nanoseconds / CLF_SECOND, nanoseconds % CLF_SECOND};
        count = CLF_SYSCALL(epoll_pwait2, poller->epoll, poller->events, CLF_BATCH_MAX, &limit,
                            NULL, 0);
        poller->lacks_pwait2 = count == -ENOSYS || count == -EPERM;
    }
    if (count == -ENOSYS || count == -EPERM) {
        int64_t limit = nanoseconds < 1000 * CLF_SECOND ? nanoseconds : 1000 * CLF_SECOND;
        int milliseconds =
            nanoseconds == CLF_NEVER ? -1 : (int)((limit + CLF_MILLISECOND - 1) / CLF_MILLISECOND);
        count = CLF_SYSCALL(epoll_pwait, poller->epoll, poller->events, CLF_BATCH_MAX, milliseconds,
                            NULL, 0);
    }
    if (count < 0 && count != -EINTR)
        clf__fatal("epoll_wait: %s. Did the program close the library's descriptor %d?",
                   clf_strerror(count), poller->epoll);
    poller->event_count = count < 0 ? 0 : count;
}

static void wait_for_events(struct clf_poller *hooks, int64_t nanoseconds)
{
    struct clf_io_poller *poller = (struct clf_io_poller *)hooks;
    if (!poller->ring || !clf__ring_is_busy(poller->ring))
        read_events(poller, nanoseconds);
    else
        clf__ring_wait(poller->ring, poller->epoll, nanoseconds);
}

/* Reads a batch of events from a shared poller, and adds to *woken. True if there may be more. */
static bool deliver_shared(struct clf_io_poller *shared, struct clf_worker *here, unsigned *woken)
{
    struct epoll_event events[CLF_BATCH_MAX] = {0};
    int count = CLF_SYSCALL(epoll_pwait, shared->epoll, events, CLF_BATCH_MAX, 0, NULL, 0);
    if (count > 0 && here != shared->worker)
        clf__poller_new_epoch(shared); /* see clf__ready_park */
    for (int i = 0; i < count; i++)
        *woken += clf__ready_deliver(shared, events[i].data.fd, events[i].events, here);
    return count == CLF_BATCH_MAX;
}

static void relieve(struct clf_poller *hooks, struct clf_worker *here)
{
    struct clf_io_poller *shared = ((struct clf_io_poller *)hooks)->shared;
    unsigned woken = 0;
    for (unsigned i = 0; i < RELIEF_BATCHES_MAX && deliver_shared(shared, here, &woken);)
        i++;
}

static unsigned deliver_events(struct clf_poller *hooks)
{
    struct clf_io_poller *poller = (struct clf_io_poller *)hooks;
    poller->worker->depth = 0;
    /* Sends that are still held must make room for the receives. */
    unsigned woken = poller->batch.transfer_count > 0 ? clf__batch_submit(poller) : 0;
    bool epoll_is_ready = false;
    bool was_idle =
        !poller->worker->withholds_yielder && !clf__runq_has_work(&poller->worker->queue);
    if (poller->ring)
        woken += clf__ring_deliver(poller->ring, poller->worker, &epoll_is_ready);
    if (epoll_is_ready && poller->event_count == 0)
        read_events(poller, 0);
    clf__ready_prefetch(poller->events, poller->event_count);
    hooks->has_more = poller->event_count == CLF_BATCH_MAX;
    for (int i = 0; i < poller->event_count; i++) {
        int fd = poller->events[i].data.fd;
        if (CLF_LIKELY(fd >= 0))
            woken += clf__ready_deliver(poller, fd, poller->events[i].events, poller->worker);
        else if (fd == SHARED_EVENT)
            hooks->has_more |= deliver_shared(poller->shared, poller->worker, &woken);
    }
    poller->event_count = 0;
    return woken + clf__batch_receive(poller, was_idle);
}

static unsigned submit(struct clf_poller *hooks, bool is_idle)
{
    struct clf_io_poller *poller = (struct clf_io_poller *)hooks;
    poller->worker->depth = 0;
    if (clf__batch_is_due(&poller->batch) || (is_idle && poller->batch.watch_count < 2))
        return clf__batch_submit(poller);
    if (!is_idle)
        return 0;
    /* After a round there is usually more input, whose receives the watches can go with. */
    wait_for_events(hooks, 0);
    return deliver_events(hooks);
}

static void destroy(struct clf_poller *hooks)
{
    struct clf_io_poller *poller = (struct clf_io_poller *)hooks;
    if (poller->ring && poller->worker->index == 0 && poller->worker->runtime->owned_by_run)
        clf__ring_put_away(poller->ring);
    else if (poller->ring)
        clf__ring_destroy(poller->ring);
    if (poller->shared)
        destroy(&poller->shared->hooks);
    if (poller->epoll >= 0)
        CLF_SYSCALL(close, poller->epoll);
    if (hooks->wake_fd >= 0)
        CLF_SYSCALL(close, hooks->wake_fd);
    free(poller);
}

void clf__poller_new_epoch(struct clf_io_poller *poller)
{
    static _Atomic uint64_t last_epoch;
    poller->epoch = ++last_epoch;
}

/* Its `epoll` may be an error. */
static struct clf_io_poller *allocate(struct clf_worker *worker)
{
    static _Atomic uint32_t last_id;
    struct clf_io_poller *poller = calloc(1, sizeof *poller);
    if (!poller)
        return NULL;
    poller->worker = worker;
    poller->id = ++last_id;
    poller->hooks.wake_fd = -1;
    poller->lacks_pwait2 = clf__tools_include_valgrind(); /* which would print a warning */
    clf__poller_new_epoch(poller);
    poller->epoll = clf__own_fd(CLF_SYSCALL(epoll_create1, EPOLL_CLOEXEC));
    return poller;
}

/* Replaces a worker's poller with the one for its migratable fibers. */
int clf__poller_get_shared(struct clf_io_poller **poller)
{
    struct clf_io_poller *own = *poller;
    if (own->worker->runtime->worker_count == 1)
        return 0;
    if (!own->shared) {
        struct clf_io_poller *shared = allocate(own->worker);
        if (!shared)
            return -ENOMEM;
        shared->is_shared = true;
        struct epoll_event event = {.events = EPOLLIN, .data.fd = SHARED_EVENT};
        int error = shared->epoll < 0
                        ? shared->epoll
                        : CLF_SYSCALL(epoll_ctl, own->epoll, EPOLL_CTL_ADD, shared->epoll, &event);
        if (error) {
            destroy(&shared->hooks);
            return error;
        }
        own->shared = shared;
    }
    *poller = own->shared;
    return 0;
}

int clf__poller_create(struct clf_worker *worker)
{
    struct clf_io_poller *poller = allocate(worker);
    if (!poller)
        return -ENOMEM;
    int wake_fd = clf__own_fd(CLF_SYSCALL(eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK));
    poller->hooks = (struct clf_poller){.submit = submit,
                                        .wait = wait_for_events,
                                        .deliver = deliver_events,
                                        .relieve = relieve,
                                        .destroy = destroy,
                                        .wake_fd = wake_fd};
    /* Edge-triggered, so that it never has to be read. */
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = WAKE_EVENT};
    int error = poller->epoll < 0 ? poller->epoll
                : wake_fd < 0
                    ? wake_fd
                    : CLF_SYSCALL(epoll_ctl, poller->epoll, EPOLL_CTL_ADD, wake_fd, &event);
    if (error)
        destroy(&poller->hooks);
    else /* relaxed: the worker publishes this to its wakers when it announces that it sleeps */
        CLF_POKE(worker->poller, &poller->hooks);
    clf__pace_keep_time(&worker->pace);
    return error;
}

static bool wants_ring(const clf_runtime *runtime, enum clf_io_kind kind)
{
    return (runtime->io ? runtime->io : default_backends[kind]) == CLF_IO_URING;
}

/* Why the ring, though it is the default, is not used for that kind; or NULL. Sockets do nearly as
 * well without it, so for them no risk is worth taking. */
static const char *objection(const clf_runtime *runtime, enum clf_io_kind kind)
{
    if (runtime->io || kind != CLF_IO_SOCKETS)
        return NULL;
    if (clf__is_sanitized())
        return "it is the default under a sanitizer, which cannot see what io_uring transfers";
    if (CLF_SYSCALL(prctl, PR_GET_SECCOMP) > 0)
        return "it is the default under a seccomp filter, which might kill a user of io_uring";
    return NULL;
}

struct clf_ring *clf__poller_ring(struct clf_io_poller *poller, enum clf_io_kind kind)
{
    const clf_runtime *runtime = poller->worker->runtime;
    if (!wants_ring(runtime, kind) || poller->ring_is_refused || objection(runtime, kind))
        return NULL;
    if (CLF_UNLIKELY(!poller->ring)) {
        poller->ring = clf__ring_create(runtime->io_queue_depth, poller->no_ring_because,
                                        sizeof poller->no_ring_because);
        poller->ring_is_refused = !poller->ring;
    }
    return poller->ring;
}

void clf__poller_give_up_ring(struct clf_io_poller *poller)
{
    poller->ring_is_refused = true;
    strcpy(poller->no_ring_because, "io_uring was forbidden after it had been set up");
}

struct clf_ring *clf__ring_for_files(const struct clf_task *self)
{
    struct clf_io_poller *poller;
    /* Only a ring's own worker can reap it, and a migratable fiber must not depend on that. */
    if (self->kind != CLF_PINNED || !wants_ring(self->worker->runtime, CLF_IO_FILES) ||
        clf__poller_get(self->worker, &poller) != 0)
        return NULL;
    poller->streak = 0; /* the caller is about to wait */
    return clf__poller_ring(poller, CLF_IO_FILES);
}

static const char *reason_for_backend(const struct clf_io_poller *poller, enum clf_io_kind kind)
{
    const clf_runtime *runtime = poller->worker->runtime;
    if (wants_ring(runtime, kind) && poller->ring_is_refused)
        return poller->no_ring_because;
    if (runtime->io)
        return "the options or CLEARFIBER_IO chose it";
    const char *against = objection(runtime, kind);
    return against ? against : "it is the default for this kind of descriptor";
}

int clf_io_backend(enum clf_io_kind kind, const char **why)
{
    const struct clf_task *self = clf__task_self();
    struct clf_io_poller *poller;
    if (kind != CLF_IO_SOCKETS && kind != CLF_IO_FILES)
        return -EINVAL;
    int error = self->worker ? clf__poller_get(self->worker, &poller) : -EPERM;
    if (error)
        return error;
    bool has_ring = clf__poller_ring(poller, kind) != NULL;
    if (why)
        *why = reason_for_backend(poller, kind);
    return has_ring ? CLF_IO_URING : CLF_IO_EPOLL;
}

int clf__io_begin(struct clf_task *self)
{
    struct clf_io_poller *poller;
    if (self->worker && clf__poller_get(self->worker, &poller) == 0 &&
        ++poller->streak > STREAK_MAX) {
        poller->streak = 0;
        clf_yield();
    }
    return clf__task_is_cancelled(self) ? -ECANCELED : 0;
}
