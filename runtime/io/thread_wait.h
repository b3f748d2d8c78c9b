/* How a plain thread waits for I/O: in poll, beside an eventfd by which clf_close interrupts it.
 *
 * pthread_cancel may end the thread as an I/O call begins, and while it waits. It is put off for
 * the rest of the call, so one cleanup handler, around the wait, can release all that the call
 * holds. */
#ifndef CLF_IO_THREAD_WAIT_H
#define CLF_IO_THREAD_WAIT_H

#include "base/pthread_cancel.h"

#include <clearfiber/io.h>

struct clf_io_call;

/* A plain thread's parts of clf__io_call_enter and clf__io_call_end. */
int clf__thread_call_enter(struct clf_io_call *call);
void clf__thread_call_end(const struct clf_io_call *call);

/* Returns as clf__ready_wait does. */
int clf__thread_wait(struct clf_io_call *call, short event);

/* Sleeps until that time, or until the call's descriptor is closed. Returns 0 or an error. */
int clf__thread_pause(struct clf_io_call *call, clf_deadline until);

struct clf_thread_poll {
    struct pollfd *fds; /* the caller is a user of each */
    size_t count;
    /* Unless it is NULL, this is polled in place of the only descriptor. */
    struct pollfd *stand_in;
    clf_deadline until;
    bool is_cancellable;
    void (*on_cancel)(void *context);
    void *context;
};

/* Sleeps until there is an event, a descriptor is being closed, a signal comes, or the time does.
 * Sets each `revents`, and returns 0 or an error. */
int clf__thread_poll(const struct clf_thread_poll *poll);

/* Ends the waits of plain threads on a descriptor, which has been marked as closing. */
void clf__thread_waits_interrupt(int fd);

/* For the child of a fork, which has none of the threads. */
void clf__thread_waits_forget(void);

#endif
