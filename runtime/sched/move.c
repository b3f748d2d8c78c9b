/* A fiber's own requests to run elsewhere, or at another priority. */
#include "sched/wait.h"

static void move(clf_fiber *self, struct clf_worker *to)
{
    struct clf_worker *here = self->task.worker;
    clf__fiber_drop_timer(self, here);
    clf__reassign(self, here, to);
    here->destination = to;
    clf__leave_keeping_fp(self, CLF_MOVED);
}

CLF_USES_THREAD_LOCALS int clf_move_to(unsigned worker)
{
    clf_fiber *self = clf__fiber_self();
    if (!self)
        return -EPERM;
    clf_runtime *runtime = self->task.worker->runtime;
    if (worker >= runtime->worker_count)
        return -EINVAL;
    if (self->pins > 0)
        return -EBUSY;
    clf__fiber_pin(self);
    if (worker != self->task.worker->index)
        move(self, &runtime->workers[worker]);
    return 0;
}

CLF_USES_THREAD_LOCALS bool clf_rebalance(void)
{
    clf_fiber *self = clf__fiber_self();
    struct clf_worker *to = self && self->pins == 0 ? clf__load_choose_move(self) : NULL;
    if (CLF_LIKELY(!to))
        return false;
    move(self, to);
    return true;
}

CLF_USES_THREAD_LOCALS int clf_set_priority(int priority)
{
    clf_fiber *self = clf__fiber_self();
    if (priority < 0 || priority >= CLF_PRIORITIES)
        return -EINVAL;
    if (!self)
        return -EPERM;
    if (priority != self->task.priority)
        self->mutexes = 0;
    self->task.priority = (uint8_t)priority;
    struct clf_pace *pace = &self->task.worker->pace;
    if (priority == CLF_PRIORITY_HIGH && !pace->serves_high) {
        pace->serves_high = true;
        clf__pace_stop_soon(pace);
    }
    return 0;
}

CLF_USES_THREAD_LOCALS int clf_priority(void)
{
    const clf_fiber *self = clf__fiber_self();
    return self ? self->task.priority : CLF_PRIORITY_NORMAL;
}
