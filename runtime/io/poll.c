/* clf_poll. The task arms itself once, and adds a waiter to each descriptor. epoll only wakes it:
 * the events that it reports come from a call of poll. */
#include "io/ready.h"
#include "io/system.h"

#include <limits.h>
#include <stdlib.h>

enum {
    ENTRIES_ON_STACK = 8
};

struct entry {
    struct clf_descriptor *descriptor; /* NULL if the call could not enter it */
    struct clf_interest interest;
    struct clf_waiter waiter;
};

struct poll_set {
    struct clf_task *self;
    struct pollfd *fds;
    struct entry *entries;
    size_t count;
};

static int count_ready(const struct poll_set *set)
{
    long ready = clf__result(poll(set->fds, set->count, 0));
    if (ready < 0)
        return ready == -EINTR ? 0 : (int)ready;
    for (size_t i = 0; i < set->count; i++) {
        const struct clf_descriptor *descriptor = set->entries[i].descriptor;
        if (set->fds[i].fd >= 0 && (!descriptor || clf__descriptor_is_closing(descriptor))) {
            ready += set->fds[i].revents == 0;
            set->fds[i].revents = POLLNVAL;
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

static int wait_as_fiber(const struct poll_set *set, clf_deadline deadline)
{
    struct clf_io_poller *poller;
    int result =
        deadline.nanoseconds > 0 ? clf__poller_get(set->self->worker, &poller) : -ETIMEDOUT;
    for (size_t i = 0; result == 0 && i < set->count; i++) {
        if (set->entries[i].descriptor)
            result = clf__ready_watch(poller, set->entries[i].descriptor, set->fds[i].fd);
        result = result == -EPERM ? 0 : result; /* a file's events never change */
    }
    if (result || (result = clf__task_arm(set->self, CLF_WAIT_POLL, NULL, deadline)))
        return result;
    for (size_t i = 0; i < set->count; i++) {
        struct entry *entry = &set->entries[i];
        entry->interest = (struct clf_interest){poller, epoll_events_for(set->fds[i].events)};
        entry->waiter = (struct clf_waiter){.task = set->self, .data = &entry->interest};
        if (entry->descriptor)
            clf__descriptor_add_waiter(entry->descriptor, &entry->waiter);
    }
    result = clf__park(set->self, deadline);
    for (size_t i = 0; i < set->count; i++)
        if (set->entries[i].descriptor)
            clf__descriptor_remove_waiter(set->entries[i].descriptor, &set->entries[i].waiter);
    return clf__wait_gave_up(result) ? result : 0;
}

int clf_poll(struct pollfd *fds, size_t count, clf_deadline deadline)
{
    struct clf_task *self = clf__task_self();
    if (count > INT_MAX || (!fds && count > 0))
        return -EINVAL;
    int result = clf__io_begin(self);
    if (result)
        return result;
    struct entry on_stack[ENTRIES_ON_STACK];
    struct entry *on_heap = count > ENTRIES_ON_STACK ? calloc(count, sizeof *on_heap) : NULL;
    if (count > ENTRIES_ON_STACK && !on_heap)
        return -ENOMEM;
    struct poll_set set = {self, fds, on_heap ? on_heap : on_stack, count};
    for (size_t i = 0; i < count; i++) {
        int error = clf__descriptor_enter(fds[i].fd, &set.entries[i].descriptor);
        if (error)
            set.entries[i].descriptor = NULL;
        result = error == -ENOMEM ? error : result;
    }
    while (result == 0 && (result = count_ready(&set)) == 0)
        result = self->worker ? wait_as_fiber(&set, deadline)
                              : clf__ready_poll_thread(fds, count, deadline);
    for (size_t i = 0; i < count; i++)
        if (set.entries[i].descriptor)
            clf__descriptor_leave(set.entries[i].descriptor);
    free(on_heap);
    return result;
}
