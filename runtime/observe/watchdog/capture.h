/* Reading the stack of a fiber that is running, or has blocked its worker. */
#ifndef CLF_OBSERVE_WATCHDOG_CAPTURE_H
#define CLF_OBSERVE_WATCHDOG_CAPTURE_H

#include "sched/worker.h"

enum {
    CLF_CAPTURE_DEPTH_MAX = 1024
};

/* The fiber that the worker is running, or NULL. The caller holds clf__runtimes_lock. */
static inline const clf_fiber *clf__running_on(const struct clf_worker *worker)
{
    return worker->tid ? clf__fiber_of(__atomic_load_n(worker->running, __ATOMIC_RELAXED)) : NULL;
}

/* Takes the stack of the fiber that `worker` is running. Any thread may call it, even the worker's
 * own, with clf__runtimes_lock held.
 *
 * *fiber gets that fiber, or NULL; it may have ended by the time of the return. `frames` gets
 * return addresses, innermost first. An interrupted pc is given plus one, so that it can be treated
 * as a return address. A nested coroutine's stack comes first, up to its root, and then its
 * resumer's. Returns the number of frames; *is_whole tells whether they reach the fiber's root.
 *
 * If the thread cannot safely be signalled (blocked.h), the call gives up after about 20 ms, with
 * one frame if the thread is blocked and otherwise none. It waits 2 s for a thread that gets no
 * CPU. */
size_t clf__capture_running(struct clf_worker *worker, const clf_fiber **fiber, uintptr_t *frames,
                            size_t capacity, bool *is_whole);

#endif
