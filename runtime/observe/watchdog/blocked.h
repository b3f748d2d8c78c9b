/* Signals a thread that is blocked in a system call, without its program noticing.
 *
 * SA_RESTART does not restart sleep, poll or any other timed wait, and a handler cannot tell from
 * the registers which call it interrupted. So the sender first finds the call in /proc. It sends
 * the signal only if it knows how to resume that call unharmed, and passes the call on to the
 * handler. */
#ifndef CLF_OBSERVE_WATCHDOG_BLOCKED_H
#define CLF_OBSERVE_WATCHDOG_BLOCKED_H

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
    bool has_time_left; /* only the kernel knows how much, so the call cannot simply be repeated */
};

/* Finds out from /proc whether the thread may be sent `signal`, and which call it is blocked in. */
enum clf_thread_state clf__blocked_inspect(pid_t tid, int signal, struct clf_blocked_call *call);

/* Calls `fn`, which opens a file and closes it. If that leaves EMFILE in errno, it calls `fn` again
 * on a thread with its own, empty table of descriptors. Keeping a spare descriptor would not work:
 * the program could take its number as soon as it was closed. */
void clf__call_with_a_free_descriptor(void (*fn)(void *), void *argument);

/* The rest are for the signal handler, which runs with every asynchronous signal blocked. */

/* The handler calls this first. If the signal interrupted an earlier handler's wait inside
 * clf__blocked_resume, it jumps back there, and makes that call return false. */
void clf__blocked_rejoin(const struct clf_blocked_call *call, const ucontext_t *context);

/* If the signal ended `call` with EINTR, this resumes the call, which may mean waiting here for the
 * rest of its timeout. Returns false if clf__blocked_rejoin cut that wait short; call it again to
 * go on waiting. */
bool clf__blocked_resume(const struct clf_blocked_call *call, ucontext_t *context);

#endif
