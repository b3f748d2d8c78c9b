/* Gets a sleeping worker to look at its errand. runtime/sched/errand.h has the argument. */
#ifndef CLF_CONTROL_KNOCK_H
#define CLF_CONTROL_KNOCK_H

#include "control/remote.h"

/* What a knock found. */
struct clf_knock {
    size_t workers;
    bool is_stopped; /* by a signal or a debugger */
    pid_t tracer;    /* of a sleeper, which we therefore could not trace; or 0 */
    int refusal;     /* otherwise, the errno value with which ptrace failed; or 0 */
};

/* Wakes one worker, if any is asleep. No other thread is stopped. */
struct clf_knock clf_knock(const struct clf_remote *process);

#endif
