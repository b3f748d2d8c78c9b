/* Signalling a thread that is blocked in a system call, without its program noticing.
 *
 * SA_RESTART leaves out sleep, poll and every other timed wait, and a handler cannot tell from the
 * registers which call it ended. So the sender looks in /proc first, sends only if it knows how
 * that call can go on unharmed, and tells the handler. */
#ifndef CLF_OBSERVE_BLOCKED_H
#define CLF_OBSERVE_BLOCKED_H

#include <clearfiber/base.h>

#include <signal.h>

enum clf_thread_state {
    CLF_THREAD_UNSEEN,  /* /proc is absent, or closed to a process that is not dumpable */
    CLF_THREAD_RUNS,    /* or waits for a CPU */
    CLF_THREAD_WAITS,   /* in a call that can be resumed */
    CLF_THREAD_REFUSES, /* it blocks the signal, sleeps uninterruptibly, or would be harmed */
};

struct clf_blocked_call {
    long number;
    uintptr_t arguments[6];
    uintptr_t sp, pc;   /* 0 unless the thread is blocked */
    bool has_time_left; /* which only the kernel knows, so the call cannot just be made again */
};

enum clf_thread_state clf__blocked_look(pid_t tid, int signal, struct clf_blocked_call *call);

/* Calls `fn`, which opens a file and closes it. If that leaves EMFILE in errno, calls it again on a
 * thread with a table of descriptors to itself. A spare one would not do: the program could take
 * its number the moment that it was closed. */
void clf__call_with_a_free_descriptor(void (*fn)(void *), void *argument);

/* The rest is for the handler, which has every asynchronous signal blocked. */

/* If `context` is a wait inside clf__blocked_resume, makes that return false. Call it first. */
void clf__blocked_rejoin(const struct clf_blocked_call *call, const ucontext_t *context);

/* If the signal ended `call` with EINTR, undoes that, which may mean waiting here for the rest of
 * its time. False if clf__blocked_rejoin cut that wait short: call again to go on with it. */
bool clf__blocked_resume(const struct clf_blocked_call *call, ucontext_t *context);

#endif
