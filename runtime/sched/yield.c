/* Yielding and sleeping. */
#define CLF__DEFINES_YIELD
#include "base/compiler.h"
#include "sched/wait.h"

#include <sched.h>

#define SLICE_NS (100 * CLF_MICROSECOND)

/* Reading the time is most of clf_yield_if_due's cost, so calls that come very close share one. */
#define CLOSE_READINGS_NS 200
enum {
    CALLS_PER_READING = 4
};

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
    if (CLF_UNLIKELY(!self || !clf__task_is_ordinary(&self->task) || CLF_PEEK(clf__own_fp_in_use)))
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

static void begin_slice(struct clf_worker *worker)
{
    struct clf_pace *pace = &worker->pace;
    pace->slice_of = CLF_PEEK(worker->switches) + 1;
    pace->slice_began_at = pace->slice_read_at = clf__ticks();
    pace->unread_calls = 0;
}

static __attribute__((noinline)) bool yield_if_slice_is_over(const clf_fiber *self)
{
    struct clf_worker *worker = self->task.worker;
    struct clf_pace *pace = &worker->pace;
    if (pace->slice_of != CLF_PEEK(worker->switches) + 1) {
        begin_slice(worker);
        return false;
    }
    uint64_t ticks = clf__ticks();
    if (ticks - pace->slice_began_at < clf__ticks_in(SLICE_NS)) {
        bool calls_are_close = ticks - pace->slice_read_at < clf__ticks_in(CLOSE_READINGS_NS);
        pace->unread_calls = calls_are_close ? CALLS_PER_READING - 1 : 0;
        pace->slice_read_at = ticks;
        return false;
    }
    clf_yield();
    begin_slice(self->task.worker);
    return true;
}

CLF_USES_THREAD_LOCALS bool clf_yield_if_due(void)
{
    const clf_fiber *self = clf__fiber_self();
    if (CLF_UNLIKELY(!self))
        return false;
    struct clf_worker *worker = self->task.worker;
    if (worker->pace.unread_calls > 0 && worker->pace.slice_of == CLF_PEEK(worker->switches) + 1) {
        worker->pace.unread_calls--;
        return false;
    }
    return yield_if_slice_is_over(self);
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
