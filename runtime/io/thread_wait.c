#include "io/thread_wait.h"

#include "base/clock.h"
#include "base/own_call.h"
#include "base/own_fd.h"
#include "io/ready.h"
#include "io/system.h"

#include <stdlib.h>
#include <sys/eventfd.h>

/* How often a thread looks for itself, if the process has no descriptor to spare for its wait. */
#define LOOK_AGAIN_NS (50 * CLF_MILLISECOND)

enum {
    POLLED_ON_STACK = 9
};

struct sleeper {
    struct clf_link link;
    const struct clf_thread_poll *poll;
    int interrupt; /* an eventfd, or an error */
    struct pollfd *on_heap;
};

static pthread_mutex_t sleepers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct clf_list sleepers;

void clf__thread_waits_forget(void)
{
    sleepers_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    sleepers = (struct clf_list){0};
}

void clf__thread_waits_interrupt(int fd)
{
    clf__own_lock(&sleepers_lock);
    for (struct clf_link *link = sleepers.first; link; link = link->next) {
        const struct sleeper *sleeper = CLF_CONTAINER(link, struct sleeper, link);
        for (size_t i = 0; sleeper->interrupt >= 0 && i < sleeper->poll->count; i++)
            if (sleeper->poll->fds[i].fd == fd)
                CLF_SYSCALL(write, sleeper->interrupt, &(uint64_t){1}, sizeof(uint64_t));
    }
    pthread_mutex_unlock(&sleepers_lock);
}

/* Returns false if a descriptor is being closed already. A closer marks the descriptor before it
 * takes the lock, so either we see the mark or it sees us. */
static bool enlist(struct sleeper *sleeper)
{
    clf__own_lock(&sleepers_lock);
    clf__list_append(&sleepers, &sleeper->link);
    pthread_mutex_unlock(&sleepers_lock);
    for (size_t i = 0; i < sleeper->poll->count; i++) {
        const struct clf_descriptor *descriptor = clf__descriptor_find(sleeper->poll->fds[i].fd);
        if (descriptor && clf__descriptor_is_closing(descriptor))
            return false;
    }
    return true;
}

static void delist(struct sleeper *sleeper)
{
    clf__own_lock(&sleepers_lock);
    clf__list_remove(&sleepers, &sleeper->link);
    pthread_mutex_unlock(&sleepers_lock);
    if (sleeper->interrupt >= 0)
        CLF_SYSCALL(close, sleeper->interrupt);
    free(sleeper->on_heap);
}

static void end_cancelled(void *opaque)
{
    struct sleeper *sleeper = opaque;
    delist(sleeper);
    sleeper->poll->on_cancel(sleeper->poll->context);
}

static __attribute__((noinline)) int
poll_cancellably(struct sleeper *sleeper, struct pollfd *polled, const struct timespec *limit)
{
    int result;
    pthread_cleanup_push(end_cancelled, sleeper);
    clf__pthread_cancel_release(sleeper->poll->is_cancellable);
    result = clf__int_result(ppoll(polled, sleeper->poll->count + 1, limit, NULL));
    clf__pthread_cancel_hold();
    pthread_cleanup_pop(0);
    return result;
}

static int sleep_in_poll(struct sleeper *sleeper, struct pollfd *polled)
{
    int64_t until = sleeper->poll->until.nanoseconds, now = clf__now();
    if (sleeper->interrupt < 0 && until - now > LOOK_AGAIN_NS)
        until = now + LOOK_AGAIN_NS;
    int64_t left = until > now ? until - now : 0;
    struct timespec limit = {left / CLF_SECOND, left % CLF_SECOND};
    int result = poll_cancellably(sleeper, polled, until == CLF_NEVER ? NULL : &limit);
    return result >= 0 || result == -EINTR ? 0 : result;
}

int clf__thread_poll(const struct clf_thread_poll *poll)
{
    struct sleeper sleeper = {.poll = poll};
    struct pollfd on_stack[POLLED_ON_STACK], *polled = on_stack;
    struct pollfd *wanted = poll->stand_in ? poll->stand_in : poll->fds;
    if (poll->count >= POLLED_ON_STACK &&
        !(polled = sleeper.on_heap = calloc(poll->count + 1, sizeof *polled)))
        return -ENOMEM;
    sleeper.interrupt = clf__own_fd(CLF_SYSCALL(eventfd2, 0, EFD_CLOEXEC));
    for (size_t i = 0; i < poll->count; i++)
        polled[i] = (struct pollfd){wanted[i].fd, wanted[i].events, 0};
    polled[poll->count] = (struct pollfd){sleeper.interrupt, POLLIN, 0};
    int result = enlist(&sleeper) ? sleep_in_poll(&sleeper, polled) : 0;
    for (size_t i = 0; i < poll->count; i++)
        wanted[i].revents = polled[i].revents;
    delist(&sleeper);
    return result;
}

int clf__thread_call_enter(struct clf_io_call *call)
{
    pthread_testcancel();
    int error = clf__descriptor_enter(call->fd, &call->descriptor);
    call->was_cancellable = !error && clf__pthread_cancel_hold();
    return error;
}

void clf__thread_call_end(const struct clf_io_call *call)
{
    if (call->edges > 0)
        CLF_SYSCALL(close, call->edges);
    clf__pthread_cancel_release(call->was_cancellable);
}

static void end_call(void *call)
{
    clf__io_call_end(call);
}

static int poll_for_call(struct clf_io_call *call, struct pollfd *polled, clf_deadline until)
{
    return clf__thread_poll(&(struct clf_thread_poll){.fds = &(struct pollfd){.fd = call->fd},
                                                      .count = 1,
                                                      .stand_in = polled,
                                                      .until = until,
                                                      .is_cancellable = call->was_cancellable,
                                                      .on_cancel = end_call,
                                                      .context = call});
}

int clf__thread_pause(struct clf_io_call *call, clf_deadline until)
{
    return poll_for_call(call, &(struct pollfd){.fd = -1}, until);
}

static int open_edges(int fd, short event)
{
    int set = clf__own_fd(CLF_SYSCALL(epoll_create1, EPOLL_CLOEXEC));
    struct epoll_event wanted = {.events = (uint32_t)event | EPOLLET};
    int error = set < 0 ? 0 : CLF_SYSCALL(epoll_ctl, set, EPOLL_CTL_ADD, fd, &wanted);
    if (error)
        CLF_SYSCALL(close, set);
    return error ? error : set;
}

static int wait_for_edge(struct clf_io_call *call)
{
    if (call->edges < 0) {
        clf_deadline soon = clf_after(LOOK_AGAIN_NS);
        return clf__thread_pause(
            call, soon.nanoseconds < call->deadline.nanoseconds ? soon : call->deadline);
    }
    int result = poll_for_call(call, &(struct pollfd){call->edges, POLLIN, 0}, call->deadline);
    CLF_SYSCALL(epoll_pwait, call->edges, &(struct epoll_event){0}, 1, 0, NULL);
    return result;
}

int clf__thread_wait(struct clf_io_call *call, short event)
{
    if (call->deadline.nanoseconds <= clf__now())
        return clf__last_try(&call->deadline);
    if (call->edges)
        return wait_for_edge(call);
    struct pollfd polled = {call->fd, event, 0};
    int result = poll_for_call(call, &polled, call->deadline);
    /* poll reports some conditions for as long as they last, though they end no transfer: an entry
     * in a socket's error queue, for one. From now on the call waits only for changes. */
    if (polled.revents && !(polled.revents & event))
        call->edges = open_edges(call->fd, event);
    return result;
}
