#include "sched/turn.h"

clf_coro *clf__loop_as_coro(struct clf_worker *worker, const clf_coro *running)
{
    clf_coro *loop = &worker->loop;
    loop->block.pc = ~running->block.pc;
    clf__copy_saved(&loop->block.own, &worker->resumed->block.resumer);
    if (CLF_UNLIKELY(running->watched))
        loop->tools.own = running->tools.resumer;
    return loop;
}

clf_coro *clf__start_directly(struct clf_worker *worker, clf_fiber *self, clf_fiber *next)
{
    struct clf_pooled_stack *stack;
    if (CLF_UNLIKELY(!worker->fiber_routes || next->coro_flags ||
                     CLF_IS_OBSERVED(CLF_EVENT_SET(CLF_EVENT_START)) ||
                     !(stack = clf__pool_take_cached_for_reservation(next->size_class))))
        return clf__loop_as_coro(worker, self->coro);
    clf_coro *coro =
        clf__coro_place_plain(stack, clf_fiber_main, clf__fiber_name(next), worker->fiber_routes);
    clf__runq_pop_ready(&worker->queue);
    next->coro = coro;
    atomic_signal_fence(memory_order_seq_cst); /* see clf__fence_every_thread */
    clf__emit(CLF_EVENT_START, worker, next);  /* to an observer that has just subscribed */
    clf__begin_direct_switch(worker, CLF_PEEK(worker->switches) + 1, self, next);
    worker->nesting = next->task.depth;
    worker->has_spawned = false;
    return coro;
}

/* A coroutine with its own floating-point state may be nested in the fiber, and be the one that
 * suspends it. That state must not leak into the worker's other fibers. */
void clf__leave_keeping_fp(clf_fiber *self, void *how)
{
    uint64_t control = clf__fp_control_get();
    clf__fp_control_set(self->task.worker->fp_control);
    clf_coro_transfer(self->coro, clf__loop_as_coro(self->task.worker, self->coro), how);
    clf__fp_control_set(control);
}
