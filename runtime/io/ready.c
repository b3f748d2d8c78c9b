#include "io/ready.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "io/system.h"

#define PAUSE_FIRST_NS (100 * CLF_MICROSECOND)
#define PAUSE_LONG_NS (20 * CLF_MILLISECOND)
#define ALWAYS_REPORTED (EPOLLERR | EPOLLHUP)

enum {
    WAS_NOT_IN_SET = 1
};

/* Most sockets always have room, so to ask for EPOLLOUT needlessly would cost each wait an
 * event. */
struct epoll_event clf__ready_event_for(int fd)
{
    uint32_t output = CLF_PEEK(clf__descriptor_find(fd)->output_waits) ? EPOLLOUT : 0;
    return (struct epoll_event){EPOLLIN | EPOLLPRI | EPOLLRDHUP | EPOLLET | output, {.fd = fd}};
}

static bool is_latest_watcher(const struct clf_io_poller *poller,
                              const struct clf_descriptor *descriptor)
{
    return CLF_PEEK(descriptor->watcher) == poller->id;
}

/* Returns 0, WAS_NOT_IN_SET or a negative error. */
static __attribute__((noinline)) int watch_now(const struct clf_io_poller *poller,
                                               struct clf_descriptor *descriptor, int fd)
{
    struct epoll_event event = clf__ready_event_for(fd);
    int result = CLF_PEEK(descriptor->watcher)
                     ? CLF_SYSCALL(epoll_ctl, poller->epoll, EPOLL_CTL_MOD, fd, &event)
                     : -ENOENT;
    if (result == -ENOENT) {
        result = CLF_SYSCALL(epoll_ctl, poller->epoll, EPOLL_CTL_ADD, fd, &event);
        if (result == 0) {
            CLF_POKE(descriptor->short_read_drains, clf__is_stream(fd));
            result = WAS_NOT_IN_SET;
        } else if (result == -EEXIST) {
            result = CLF_SYSCALL(epoll_ctl, poller->epoll, EPOLL_CTL_MOD, fd, &event);
        }
    }
    CLF_POKE(descriptor->watcher, result < 0 ? 0 : poller->id);
    return result;
}

/* Returns as watch_now does. The watch may be left to the batch, unless the fiber is migratable:
 * nothing that such a fiber waits for may depend on its worker. */
static inline int watch(struct clf_io_poller *poller, struct clf_io_call *call, uint32_t events)
{
    uint64_t epoch = poller->epoch;
    if (CLF_UNLIKELY(events & EPOLLOUT) && !call->awaits_output) {
        call->awaits_output = true;
        call->descriptor->output_waits++;
    } else if (call->watched_in == epoch) {
        return 0; /* to watch again would report a standing EPOLLERR again, and the call spin */
    }
    bool is_batched = events == POLLIN && call->self->kind == CLF_PINNED &&
                      is_latest_watcher(poller, call->descriptor) &&
                      clf__batch_add_watch(&poller->batch, call->fd);
    int result = is_batched ? 0 : watch_now(poller, call->descriptor, call->fd);
    call->watched_in = result < 0 ? 0 : epoch;
    return result;
}

int clf__ready_watch(struct clf_io_poller *poller, struct clf_io_call *call, uint32_t events)
{
    int result = watch(poller, call, events);
    return result < 0 ? result : 0;
}

unsigned clf__ready_watch_failed(struct clf_io_poller *poller, int fd)
{
    clf__descriptor_forget(clf__descriptor_find(fd));
    clf__poller_new_epoch(poller);
    return clf__ready_deliver(poller, fd, EPOLLHUP, poller->worker);
}

static void remove_from_set(struct clf_io_poller *poller, int fd)
{
    if (CLF_SYSCALL(epoll_ctl, poller->epoll, EPOLL_CTL_DEL, fd, NULL) == 0)
        clf__poller_new_epoch(poller);
}

void clf__ready_unwatch(struct clf_io_poller *poller, int fd)
{
    struct clf_descriptor *descriptor = clf__descriptor_find(fd);
    bool is_awaited = false;
    clf__lock(&descriptor->queue.lock);
    for (struct clf_link *link = descriptor->queue.waiters.first; link; link = link->next)
        is_awaited |= ((const struct clf_interest *)clf__waiter_at(link)->data)->poller == poller;
    clf__unlock(&descriptor->queue.lock);
    if (is_awaited)
        return;
    remove_from_set(poller, fd);
    CLF_POKE(descriptor->watcher, 0);
}

int clf__ready_park_shared(struct clf_io_poller *poller, struct clf_task *self, uint64_t epoch,
                           clf_deadline deadline)
{
    struct clf_worker *worker = poller->worker;
    if (poller->epoch != epoch && clf__task_claim(self, CLF_MAY_HAVE_MISSED))
        clf__wake(self, worker);
    worker->migratable_io_waits++;
    clf__worker_announce_ward(worker);
    int result = clf__park(self, deadline);
    worker->migratable_io_waits--;
    return result;
}

/* The call has watched its descriptor. Returns as clf__ready_wait does. */
CLF_SWITCHES int await_event(struct clf_io_poller *poller, struct clf_io_call *call, uint32_t event,
                             struct clf_batched *receive)
{
    struct clf_interest interest = {.poller = poller, .events = event, .receive = receive};
    struct clf_waiter waiter = {.task = call->self, .data = &interest};
    CLF_POKE(call->descriptor->last_waiter, call->self);
    int result = clf__task_arm(call->self, event == POLLOUT ? CLF_WAIT_WRITE : CLF_WAIT_READ,
                               call->descriptor, call->deadline);
    if (CLF_UNLIKELY(result))
        return result;
    clf__descriptor_add_waiter(call->descriptor, &waiter);
    result = clf__ready_park(poller, call->self, call->watched_in, call->deadline);
    if (CLF_LIKELY(result != CLF_MAY_HAVE_MISSED && !clf__wait_gave_up(result)))
        return result;
    clf__descriptor_remove_waiter(call->descriptor, &waiter);
    if (result == -ETIMEDOUT)
        call->deadline = CLF_NO_WAIT;
    return result == -ECANCELED ? result : 0;
}

static int unless_closing(const struct clf_io_call *call, int result)
{
    return result == 0 && clf__descriptor_is_closing(call->descriptor) ? -EBADF : result;
}

int clf__ready_wait(struct clf_io_call *call, short event)
{
    struct clf_io_poller *poller;
    if (!call->self->worker)
        return unless_closing(call, clf__thread_wait(call, event));
    if (call->deadline.nanoseconds <= 0)
        return -ETIMEDOUT;
    int result = clf__poller_for_wait(call->self, &poller);
    if (result || (result = watch(poller, call, (uint32_t)event)) < 0)
        return result;
    return unless_closing(call, await_event(poller, call, (uint32_t)event, NULL));
}

int clf__ready_pause(struct clf_io_call *call, int64_t *pause)
{
    if (call->deadline.nanoseconds <= clf__now())
        return clf__last_try(&call->deadline);
    if (*pause < PAUSE_LONG_NS)
        *pause = *pause ? 2 * *pause : PAUSE_FIRST_NS;
    clf_deadline until = clf_after(*pause);
    if (until.nanoseconds > call->deadline.nanoseconds)
        until = call->deadline;
    return unless_closing(call,
                          call->self->worker ? clf_sleep(until) : clf__thread_pause(call, until));
}

/* Waits for input without having tried, or after a try that failed. Returns the result of the
 * receive, if the worker made it meanwhile; an error of the wait; or -EAGAIN to try it now. */
CLF_SWITCHES ssize_t await_input(struct clf_io_poller *poller, struct clf_io_call *call,
                                 const struct clf_operation *operation, bool has_tried)
{
    int result = watch(poller, call, POLLIN);
    /* The number names another file than we thought, which may not be one to wait for. */
    if (CLF_UNLIKELY(result) && (!has_tried || result < 0))
        return has_tried ? result : -EAGAIN;
    struct clf_batched receive = {.task = call->self, .operation = operation, .result = -EAGAIN};
    bool may_batch = call->self->kind == CLF_PINNED && operation->length <= CLF_BATCHED_BYTES_MAX;
    result = await_event(poller, call, POLLIN, may_batch ? &receive : NULL);
    if (receive.is_in_round)
        clf__batch_begin_turn(poller, call->self);
    if (receive.result != -EAGAIN)
        return clf__batched_result(&receive);
    return (result = unless_closing(call, result)) ? result : -EAGAIN;
}

ssize_t clf__ready_receive(struct clf_io_call *call, const struct clf_operation *operation)
{
    struct clf_descriptor *descriptor = call->descriptor;
    struct clf_io_poller *poller;
    ssize_t result;
    /* After a short read from a stream, a try would nearly always fail with EAGAIN. */
    bool tries =
        !CLF_PEEK(descriptor->is_drained) || call->watched_in || call->deadline.nanoseconds <= 0;
    for (bool has_waited = false;; tries = has_waited = true) {
        if (tries && (result = clf__operation_call(operation)) != -EAGAIN) {
            if (CLF_IS_OBSERVED(CLF_EVENT_SET(CLF_EVENT_INPUT)) && !has_waited && result > 0 &&
                call->self->worker && CLF_PEEK(descriptor->role) == CLF_ROLE_ACCEPTED)
                clf__emit(CLF_EVENT_INPUT, call->self->worker, clf__fiber_of(call->self));
            break;
        }
        if (call->deadline.nanoseconds <= 0)
            return -ETIMEDOUT;
        if ((result = clf__poller_for_wait(call->self, &poller)) != 0 && tries)
            return result;
        if (result == 0 && (result = await_input(poller, call, operation, tries)) != -EAGAIN)
            break;
    }
    CLF_POKE(descriptor->is_drained,
             result > 0 && result < operation->length && CLF_PEEK(descriptor->short_read_drains));
    return result;
}

void clf__ready_prefetch(const struct epoll_event *events, int count)
{
    for (int i = 0; i < count; i++) {
        const struct clf_descriptor *descriptor = clf__descriptor_find(events[i].data.fd);
        if (!descriptor)
            continue;
        /* Read without the lock, so it may be stale; but a prefetch cannot fault. */
        uintptr_t waiter =
            (uintptr_t)__atomic_load_n(&descriptor->queue.waiters.first, __ATOMIC_RELAXED);
        for (uintptr_t offset = 0; offset <= 320; offset += 64)
            __builtin_prefetch((const void *)(waiter - 64 + offset), 1);
        __builtin_prefetch(CLF_PEEK(descriptor->last_waiter), 1);
    }
}

unsigned clf__ready_deliver(struct clf_io_poller *poller, int fd, uint32_t events,
                            struct clf_worker *here)
{
    struct clf_descriptor *descriptor = clf__descriptor_find(fd);
    struct clf_list claimed = {0};
    unsigned ended = 0;
    bool is_awaited = false;
    if (events & ~(uint32_t)EPOLLOUT)
        CLF_POKE(descriptor->is_drained, false);
    /* A read may stop short before the end of the stream, or before urgent data. */
    if (events & (EPOLLRDHUP | EPOLLPRI | ALWAYS_REPORTED))
        CLF_POKE(descriptor->short_read_drains, false);

    clf__lock(&descriptor->queue.lock);
    for (struct clf_link *link = descriptor->queue.waiters.first, *next; link; link = next) {
        struct clf_waiter *waiter = clf__waiter_at(link);
        struct clf_interest *interest = waiter->data;
        next = link->next;
        if (interest->poller != poller)
            continue;
        is_awaited = true;
        if (!(events & (interest->events | ALWAYS_REPORTED)))
            continue;
        interest->reported |= events;
        struct clf_task *task = clf__waiter_claim(&descriptor->queue.waiters, waiter, 0);
        if (!task)
            continue;
        ended++;
        if (!interest->receive || !(events & EPOLLIN) ||
            !clf__batch_add_receive(&poller->batch, interest->receive))
            clf__list_append(&claimed, &task->link);
    }
    clf__unlock(&descriptor->queue.lock);
    clf__wake_all(&claimed, here);
    /* Its fiber has moved on. Only the poller's own worker can know that none is about to wait. */
    if (!is_awaited && !is_latest_watcher(poller, descriptor) && here == poller->worker)
        remove_from_set(poller, fd);
    return ended;
}
