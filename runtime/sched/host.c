#include "sched/host.h"

#include "base/message.h"
#include "base/own_call.h"
#include "sched/wait.h"

CLF_USES_THREAD_LOCALS clf_fiber *clf__host_caller(void)
{
    clf_fiber *self = clf__fiber_self();
    /* A fiber that has begun a wait is in the library, which may have called the allocator. */
    return self && CLF_PEEK(self->task.reason) == CLF_NOT_WAITING && !clf__is_in_own_call() ? self
                                                                                            : NULL;
}

CLF_USES_THREAD_LOCALS clf_fiber *clf__host_intercepting_caller(void)
{
    const clf_fiber *self = clf__fiber_self();
    return self && self->intercepts > 0 ? clf__host_caller() : NULL;
}

CLF_USES_THREAD_LOCALS void clf__host_pin(void)
{
    clf_fiber *self = clf__fiber_self();
    if (!self || self->pins++ > 0)
        return;
    self->was_migratable = self->task.kind == CLF_MIGRATABLE;
    clf__fiber_pin(self);
}

CLF_USES_THREAD_LOCALS void clf__host_unpin(void)
{
    clf_fiber *self = clf__fiber_self();
    if (!self || --self->pins > 0 || !self->was_migratable)
        return;
    clf__fiber_drop_timer(self, self->task.worker);
    self->task.kind = CLF_MIGRATABLE;
}

CLF_USES_THREAD_LOCALS unsigned clf__host_count_scopes(int change)
{
    clf_fiber *self = clf__fiber_self();
    if (change < 0 && self->intercepts == 0)
        clf__fatal("clf_intercept_end: there was no clf_intercept_begin");
    if (change > 0 && self->intercepts == UINT16_MAX - 1)
        clf__fatal("clf_intercept_begin: %d scopes have not been ended", UINT16_MAX - 1);
    return self->intercepts = (uint16_t)(self->intercepts + change);
}

int clf__host_look_up(clf_fn *fn, void *arg)
{
    clf_shield_begin();
    int error = clf__blocking_call(CLF_POOL_RESOLVER, fn, arg, NULL, CLF_FOREVER);
    clf_shield_end();
    return error;
}
