/* The *errand*: work that the layer above has the workers do between turns, so that it needs no
 * thread. Whichever worker first finds it due runs it. Busy workers look when they poll, and idle
 * ones before they sleep, so a switch pays nothing for it.
 *
 * Another process can ask for it, by setting `rung`. It cannot wake a private futex, so it gets a
 * sleeper out of the kernel by stopping it with ptrace for a moment. That ends a wait in epoll or
 * io_uring. A wait on a futex is restarted, and ends only if the word has changed: hence the bell,
 * which is the half of that word that wakers never touch.
 *
 * Such a stop would make some of the program's own system calls fail with EINTR, so the worker must
 * not get to a fiber first. The other process sets `held`, and then checks that the worker sleeps.
 * The worker marks itself awake, and then checks `held`. */
#ifndef CLF_SCHED_ERRAND_H
#define CLF_SCHED_ERRAND_H

#include "base/compiler.h"
#include "block.h"

#include <stdbool.h>
#include <stdint.h>

struct clf_worker;

struct clf_errand {
    _Atomic int64_t due;  /* or CLF_NEVER */
    _Atomic uint8_t rung; /* it is due at once */
    const struct clf_worker *_Atomic held;
};

extern CLF_HIDDEN struct clf_errand clf__errand;

/* The layer above defines these two, which keep errno. */

/* Clears `rung`, and sets `due`. Several threads may call it at once. */
void clf__errand_run(void);

/* A runtime has ended, and there may be no worker left to run the errand. */
void clf__errand_after_runtime(void);

static inline bool clf__errand_is_due(int64_t now)
{
    return CLF_UNLIKELY(CLF_PEEK(clf__errand.rung) || now >= CLF_PEEK(clf__errand.due));
}

/* For an idle worker, before it looks for work. Returns the time, which was `now`. */
int64_t clf__errand_while_idle(struct clf_worker *worker, int64_t now);

/* Makes every worker read `due` anew, so that none sleeps past it. */
void clf__errand_alert_workers(void);

#endif
