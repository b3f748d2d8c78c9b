/* clf_poll. The task arms itself once, and adds a waiter to each descriptor. epoll only wakes it:
 * the events that it reports come from a call of poll, but for those that the wait has used up. */
#include "io/ready.h"
#include "io/system.h"

#include <limits.h>
#include <stdlib.h>

enum {
    ENTRIES_ON_STACK = 8
};

struct entry {
    struct clf_io_call call; /* its descriptor is NULL if it could not be entered */
    struct clf_interest interest;
    struct clf_waiter waiter;
};

struct poll_set {
    struct clf_task *self;
    struct pollfd *fds;
    struct entry *entries;
    size_t count;
    clf_deadline deadline;
    bool was_cancellable;
};

static int count_ready(const struct poll_set *set)
{
    long ready = clf__result(poll(set->fds, set->count, 0));
    if (ready < 0)
        return ready == -EINTR ? 0 : (int)ready;
    for (size_t i = 0; i < set->count; i++) {
        const struct clf_descriptor *descriptor = set->entries[i].call.descriptor;
        if (set->fds[i].fd >= 0 && (!descriptor || clf__descriptor_is_closing(descriptor))) {
            ready += set->fds[i].revents == 0;
            set->fds[i].revents = POLLNVAL;
        } else if (set->entries[i].interest.reported & (uint16_t)set->fds[i].events & POLLPRI) {
            /* A file such as /proc/self/mountinfo tells of a change only once. */
            ready += set->fds[i].revents == 0;
            uint32_t used_up = set->entries[i].interest.reported & (POLLPRI | POLLERR);
            set->fds[i].revents = (short)((uint16_t)set->fds[i].revents | used_up);
        }
    }
    return (int)ready;
}

/* Descriptors are registered for EPOLLIN, EPOLLPRI and EPOLLOUT, so poll's variants map to
 * those. */
static uint32_t epoll_events_for(short events)
{
    return (uint16_t)events | (events & POLLRDNORM ? EPOLLIN : 0) |
           (events & POLLRDBAND ? EPOLLPRI : 0) |
           (events & (POLLWRNORM | POLLWRBAND) ? EPOLLOUT : 0);
}

/* For observers: the back end that it waits for, unless it waits for a client too; or NULL. */
static const struct clf_descriptor *back_end_of(const struct poll_set *set)
{
    const struct clf_descriptor *back_end = NULL;
    for (size_t i = set->count; i-- > 0;) {
        const struct clf_descriptor *descriptor = set->entries[i].call.descriptor;
        if (descriptor && CLF_PEEK(descriptor->role) == CLF_ROLE_CONNECTED)
            back_end = descriptor;
        else if (descriptor && CLF_PEEK(descriptor->role) != CLF_ROLE_UNKNOWN)
            return NULL;
    }
    return back_end;
}

/* Returns as clf__ready_wait does. */
static int wait_as_fiber(struct poll_set *set)
{
    clf_deadline deadline = set->deadline;
    struct clf_io_poller *poller;
    int result = deadline.nanoseconds > 0 ? clf__poller_for_wait(set->self, &poller) : -ETIMEDOUT;
    uint64_t epoch = result == 0 ? poller->epoch : 0;
    for (size_t i = 0; result == 0 && i < set->count; i++) {
        if (set->entries[i].call.descriptor)
            result = clf__ready_watch(poller, &set->entries[i].call,
                                      epoll_events_for(set->fds[i].events));
        result = result == -EPERM ? 0 : result; /* a file's events never change */
    }
    if (result || (result = clf__task_arm(set->self, CLF_WAIT_POLL, back_end_of(set), deadline)))
        return result;
    for (size_t i = 0; i < set->count; i++) {
        struct entry *entry = &set->entries[i];
        entry->interest =
            (struct clf_interest){.poller = poller, .events = epoll_events_for(set->fds[i].events)};
        entry->waiter = (struct clf_waiter){.task = set->self, .data = &entry->interest};
        if (entry->call.descriptor)
            clf__descriptor_add_waiter(entry->call.descriptor, &entry->waiter);
    }
    result = clf__ready_park(poller, set->self, epoch, deadline);
    for (size_t i = 0; i < set->count; i++) {
        struct entry *entry = &set->entries[i];
        if (!entry->call.descriptor)
            continue;
        clf__descriptor_remove_waiter(entry->call.descriptor, &entry->waiter);
        /* Otherwise epoll would use up the changes that come between two calls. */
        if ((set->fds[i].events & POLLPRI) && set->self->worker == poller->worker)
            clf__ready_unwatch(poller, entry->call.fd);
    }
    if (result == -ETIMEDOUT)
        set->deadline = CLF_NO_WAIT;
    return result == -ECANCELED ? result : 0;
}

static void end_calls(void *opaque)
{
    const struct poll_set *set = opaque;
    for (size_t i = 0; i < set->count; i++)
        if (set->entries[i].call.descriptor)
            clf__io_call_end(&set->entries[i].call);
    if (set->count > ENTRIES_ON_STACK)
        free(set->entries);
}

static int wait_as_thread(struct poll_set *set)
{
    if (set->deadline.nanoseconds <= clf__now())
        return clf__last_try(&set->deadline);
    int result = clf__thread_poll(&(struct clf_thread_poll){.fds = set->fds,
                                                            .count = set->count,
                                                            .until = set->deadline,
                                                            .is_cancellable = set->was_cancellable,
                                                            .on_cancel = end_calls,
                                                            .context = set});
    for (size_t i = 0; i < set->count; i++)
        set->entries[i].interest.reported = (uint16_t)set->fds[i].revents;
    return result;
}

int clf_poll(struct pollfd *fds, size_t count, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if (count > INT_MAX || (!fds && count > 0))
        return -EINVAL;
    int result = clf__io_begin(self);
    if (result)
        return result;
    if (!self->worker)
        pthread_testcancel();
    struct entry on_stack[ENTRIES_ON_STACK];
    struct entry *on_heap = count > ENTRIES_ON_STACK ? calloc(count, sizeof *on_heap) : NULL;
    if (count > ENTRIES_ON_STACK && !on_heap)
        return -ENOMEM;
    struct poll_set set = {self,  fds,      on_heap ? on_heap : on_stack,
                           count, deadline, !self->worker && clf__pthread_cancel_hold()};
    for (size_t i = 0; i < count; i++) {
        set.entries[i] = (struct entry){.call = {.self = self, .fd = fds[i].fd}};
        int error = clf__descriptor_enter(fds[i].fd, &set.entries[i].call.descriptor);
        if (error)
            set.entries[i].call.descriptor = NULL;
        result = error == -ENOMEM ? error : result;
    }
    while (result == 0 && (result = count_ready(&set)) == 0)
        result = self->worker ? wait_as_fiber(&set) : wait_as_thread(&set);
    end_calls(&set);
    clf__pthread_cancel_release(set.was_cancellable);
    return result;
}
