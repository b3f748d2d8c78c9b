/* Yielding and sleeping. */
#define CLF__DEFINES_YIELD
#include "base/compiler.h"
#include "sched/wait.h"

#include <sched.h>

static __attribute__((noinline)) clf__handover yield_in_general(clf_fiber *self)
{
    if (!self)
        sched_yield();
    else if (CLF_PEEK(clf__own_fp_in_use))
        clf__leave_keeping_fp(self, CLF_YIELDED);
    else
        return (clf__handover){self->coro, clf__loop_as_coro(self->task.worker, self->coro)};
    return (clf__handover){0};
}

CLF_SWITCHES clf__handover begin_yield(void)
{
    clf_fiber *self = clf__fiber_self();
    if (CLF_UNLIKELY(!self || self->task.kind != CLF_PINNED || CLF_PEEK(clf__own_fp_in_use)))
        return yield_in_general(self);
    struct clf_worker *worker = self->task.worker;
    uint64_t switches = CLF_PEEK(worker->switches) + 1;
    clf_fiber *next = clf__direct_successor(worker, switches);
    clf_coro *to;
    if (CLF_UNLIKELY(!next || !(to = next->coro)))
        return yield_in_general(self);
    clf__runq_rotate(&worker->queue, next, self);
    clf__begin_direct_switch(worker, switches, self, next);
    return (clf__handover){self->coro, to};
}

CLF_USES_THREAD_LOCALS clf__handover clf__yield_begin(void)
{
    return begin_yield();
}

CLF_USES_THREAD_LOCALS void clf_yield(void)
{
    clf__handover handover = begin_yield();
    if (CLF_LIKELY(handover.to))
        clf_coro_transfer(handover.from, handover.to, CLF_YIELDED);
}

int clf_sleep(clf_deadline until)
{
    struct clf_task *self = clf__task_self();
    if (clf__task_is_cancelled(self))
        return -ECANCELED;
    int result = clf__task_arm(self, CLF_WAIT_SLEEP, NULL, until);
    if (result == 0)
        result = clf__park(self, until);
    else if (result == -ETIMEDOUT)
        clf_yield();
    return result == -ETIMEDOUT ? 0 : result;
}
