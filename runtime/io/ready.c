#include "io/ready.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "io/system.h"

#include <netinet/in.h>

#define TRUST_NS (500 * CLF_MILLISECOND)
#define THREAD_SLICE_NS (50 * CLF_MILLISECOND)
#define PAUSE_FIRST_NS (100 * CLF_MICROSECOND)
#define PAUSE_LONG_NS (20 * CLF_MILLISECOND)
#define ALWAYS_REPORTED (EPOLLERR | EPOLLHUP)
#define TRUST_EXPIRED 0 /* a value of last_waiter, which matches no fiber */

static _Atomic bool program_closes_unseen;

static bool is_watched_by(const struct clf_descriptor *descriptor,
                          const struct clf_io_poller *poller)
{
    return CLF_PEEK(descriptor->watchers[0]) == poller->id ||
           CLF_PEEK(descriptor->watchers[1]) == poller->id;
}

static bool is_tcp(int fd)
{
    int protocol = 0;
    socklen_t size = sizeof protocol;
    return getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) == 0 &&
           protocol == IPPROTO_TCP;
}

/* Adds the descriptor to the poller's epoll set. Returns 0; a negative error; or 1 if we believed
 * that it was there already, and it was not. */
static int watch(const struct clf_io_poller *poller, struct clf_descriptor *descriptor, int fd)
{
    struct epoll_event event = {EPOLLIN | EPOLLPRI | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.fd = fd}};
    int error = CLF_SYSCALL(epoll_ctl, poller->epoll, EPOLL_CTL_ADD, fd, &event);
    if (error && error != -EEXIST)
        return error;
    bool was_lost = !error && is_watched_by(descriptor, poller);
    if (was_lost)
        clf__descriptor_forget(descriptor);
    if (!error)
        CLF_POKE(descriptor->short_read_drains, is_tcp(fd));
    if (!is_watched_by(descriptor, poller)) {
        /* Under the lock, or another poller could put back an id that has just been dropped. */
        clf__lock(&descriptor->queue.lock);
        CLF_POKE(descriptor->watchers[1], CLF_PEEK(descriptor->watchers[0]));
        CLF_POKE(descriptor->watchers[0], poller->id);
        clf__unlock(&descriptor->queue.lock);
    }
    return was_lost;
}

int clf__ready_watch(const struct clf_io_poller *poller, struct clf_descriptor *descriptor, int fd)
{
    int result = watch(poller, descriptor, fd);
    return result < 0 ? result : 0;
}

static uint32_t waiter_id(struct clf_task *self)
{
    return (uint32_t)clf__fiber_of(self)->id | 1U << 31;
}

static bool is_trusted(const struct clf_io_call *call, const struct clf_io_poller *poller,
                       bool writes)
{
    return is_watched_by(call->descriptor, poller) && !CLF_PEEK(program_closes_unseen) &&
           CLF_PEEK(call->descriptor->last_waiter[writes]) == waiter_id(call->self);
}

static struct clf_io_poller *poller_of(const struct clf_task *self)
{
    return self->worker ? (struct clf_io_poller *)CLF_PEEK(self->worker->poller) : NULL;
}

void clf__ready_note_short_read(const struct clf_io_call *call)
{
    const struct clf_io_poller *poller = poller_of(call->self);
    if (poller)
        CLF_POKE(call->descriptor->drained_for, poller->id);
}

bool clf__ready_is_drained(const struct clf_io_call *call)
{
    const struct clf_io_poller *poller = poller_of(call->self);
    return poller && CLF_PEEK(call->descriptor->drained_for) == poller->id &&
           CLF_PEEK(call->descriptor->short_read_drains) && is_trusted(call, poller, false) &&
           call->deadline.nanoseconds > 0;
}

int clf__ready_poll_thread(struct pollfd *fds, size_t count, clf_deadline deadline)
{
    int64_t now = clf__now();
    if (deadline.nanoseconds <= now)
        return -ETIMEDOUT;
    int64_t left = deadline.nanoseconds - now;
    struct timespec limit = {.tv_nsec = left < THREAD_SLICE_NS ? left : THREAD_SLICE_NS};
    long result = clf__result(ppoll(fds, count, &limit, NULL));
    return result >= 0 || result == -EINTR ? 0 : (int)result;
}

static int wait_as_fiber(const struct clf_io_call *call, short event)
{
    struct clf_descriptor *descriptor = call->descriptor;
    struct clf_io_poller *poller;
    bool writes = event == POLLOUT;
    int result = clf__poller_get(call->self->worker, &poller);
    if (CLF_UNLIKELY(result))
        return result;
    clf_deadline limit = call->deadline;
    bool trusted = is_trusted(call, poller, writes);
    if (CLF_LIKELY(trusted)) {
        int64_t trust_ends = CLF_PEEK(poller->worker->polled_at) + TRUST_NS;
        limit.nanoseconds = trust_ends < limit.nanoseconds ? trust_ends : limit.nanoseconds;
    } else {
        if ((result = watch(poller, descriptor, call->fd)) < 0)
            return result;
        if (result && CLF_PEEK(descriptor->last_waiter[writes]) == TRUST_EXPIRED)
            CLF_POKE(program_closes_unseen, true);
        CLF_POKE(descriptor->last_waiter[writes], waiter_id(call->self));
    }

    poller->streak = 0;
    struct clf_interest interest = {poller, (uint32_t)event};
    struct clf_waiter waiter = {.task = call->self, .data = &interest};
    result = clf__task_arm(call->self, writes ? CLF_WAIT_WRITE : CLF_WAIT_READ, descriptor, limit);
    if (CLF_UNLIKELY(result))
        return result;
    clf__descriptor_add_waiter(descriptor, &waiter);
    call->self->rechecks = call->deadline.nanoseconds == CLF_NEVER;
    result = clf__park(call->self, limit);
    call->self->rechecks = false;
    if (CLF_LIKELY(!clf__wait_gave_up(result)))
        return result;
    clf__descriptor_remove_waiter(descriptor, &waiter);
    if (result == -ECANCELED || !trusted)
        return result;
    /* The timeout may only be the limit of a trusting wait. The caller tries again, and its next
     * wait registers the descriptor afresh. */
    CLF_POKE(descriptor->last_waiter[writes], TRUST_EXPIRED);
    CLF_POKE(descriptor->drained_for, 0);
    return 0;
}

int clf__ready_wait(const struct clf_io_call *call, short event)
{
    int result = -ETIMEDOUT;
    if (!call->self->worker)
        result = clf__ready_poll_thread(&(struct pollfd){call->fd, event, 0}, 1, call->deadline);
    else if (call->deadline.nanoseconds > 0)
        result = wait_as_fiber(call, event);
    return result == 0 && clf__descriptor_is_closing(call->descriptor) ? -EBADF : result;
}

int clf__ready_pause(const struct clf_io_call *call, int64_t *pause)
{
    if (*pause < PAUSE_LONG_NS)
        *pause = *pause ? 2 * *pause : PAUSE_FIRST_NS;
    clf_deadline until = clf_after(*pause);
    bool is_last = until.nanoseconds >= call->deadline.nanoseconds;
    int result = clf_sleep(is_last ? call->deadline : until);
    return result                                         ? result
           : clf__descriptor_is_closing(call->descriptor) ? -EBADF
           : is_last                                      ? -ETIMEDOUT
                                                          : 0;
}

unsigned clf__ready_deliver(struct clf_io_poller *poller, int fd, uint32_t events)
{
    struct clf_descriptor *descriptor = clf__descriptor_find(fd);
    struct clf_list claimed = {0};
    unsigned woken = 0;
    bool is_awaited = false;
    if (events & ~(uint32_t)EPOLLOUT)
        CLF_POKE(descriptor->drained_for, 0);
    /* A read may stop short before the end of the stream, or before urgent data. */
    if (events & (EPOLLRDHUP | EPOLLPRI | ALWAYS_REPORTED))
        CLF_POKE(descriptor->short_read_drains, false);

    clf__lock(&descriptor->queue.lock);
    for (struct clf_link *link = descriptor->queue.waiters.first, *next; link; link = next) {
        struct clf_waiter *waiter = clf__waiter_at(link);
        const struct clf_interest *interest = waiter->data;
        next = link->next;
        if (!interest || interest->poller != poller)
            continue;
        is_awaited = true;
        struct clf_task *task = events & (interest->events | ALWAYS_REPORTED)
                                    ? clf__waiter_claim(&descriptor->queue.waiters, waiter, 0)
                                    : NULL;
        if (task) {
            clf__list_append(&claimed, &task->link);
            woken++;
        }
    }
    bool has_moved_on = !is_awaited && !is_watched_by(descriptor, poller);
    clf__unlock(&descriptor->queue.lock);
    clf__wake_all(&claimed, poller->worker);
    if (has_moved_on)
        CLF_SYSCALL(epoll_ctl, poller->epoll, EPOLL_CTL_DEL, fd, NULL);
    return woken;
}
