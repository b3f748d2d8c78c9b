/* Reading the stack of a fiber that is running, or has blocked its worker. */
#ifndef CLF_OBSERVE_CAPTURE_H
#define CLF_OBSERVE_CAPTURE_H

#include "sched/worker.h"

enum {
    CLF_CAPTURE_DEPTH_MAX = 1024
};

/* With clf__runtimes_lock held. */
static inline const clf_fiber *clf__running_on(const struct clf_worker *worker)
{
    return worker->tid ? clf__fiber_of(__atomic_load_n(worker->running, __ATOMIC_RELAXED)) : NULL;
}

/* Call it with clf__runtimes_lock held, from any thread, the worker's own too.
 *
 * *fiber gets the fiber that `worker` runs, or NULL; it may have ended by the time of the return.
 * `frames` gets return addresses, innermost first, an interrupted pc being given plus one. A nested
 * coroutine's stack comes first, up to its root, and then its resumer's. Returns their count;
 * *is_whole tells whether they reach the fiber's root.
 *
 * A thread that cannot safely be signalled (blocked.h) gives one frame if it is blocked, and else
 * none, after about 20 ms. One that gets no CPU is given 2 s. */
size_t clf__capture_running(struct clf_worker *worker, const clf_fiber **fiber, uintptr_t *frames,
                            size_t capacity, bool *is_whole);

#endif
