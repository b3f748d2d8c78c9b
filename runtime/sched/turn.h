/* How a fiber ends its turn.
 *
 * Usually it switches *directly* to the next fiber, by a coroutine transfer, having done the
 * worker's bookkeeping itself. Nothing is left to do on the far side, which is why a yield's switch
 * can be inlined into the program. It goes to the worker's loop instead whenever something has
 * to happen off any fiber's stack, or is too rare to be worth a fast path:
 *
 *   - It is migratable, and so must have left its stack before another worker can see it.
 *   - It is moving to another worker, or yields with a priority that is not normal.
 *   - The next fiber is in a shared part of the run queue, or still in the inbox, or needs a new
 * stack; or there is none.
 *   - The worker must stop (see pace.h): it is time to poll, or turns are being observed.
 *   - Some coroutine has FP state of its own, and might be the one that is running.
 *
 * A pinned fiber may be queued while it is still on its stack, since only its own thread runs it.
 */
#ifndef CLF_SCHED_TURN_H
#define CLF_SCHED_TURN_H

#include "base/compiler.h"
#include "coro/coro.h"
#include "sched/worker.h"

/* For functions that switch stacks. They are always inlined, because after a switch the CPU
 * mispredicts the return from every frame that is still open. */
#define CLF_SWITCHES static inline __attribute__((always_inline))

/* Word by word, as they were stored, so that each load can be forwarded from its store. */
static inline void clf__copy_saved(struct clf_saved *to, const struct clf_saved *from)
{
    const volatile struct clf_saved *words = from;
    volatile struct clf_saved *copy = to;
    copy->sp = words->sp;
    copy->fp = words->fp;
    copy->base = words->base;
}

/* A direct switch does not pass on the loop's saved registers. They stay in the coroutine that the
 * loop resumed, from which a fiber copies them before it ends. */
static inline void clf__find_way_back(clf_fiber *self)
{
    const struct clf_worker *worker = self->task.worker;
    if (worker->leaving)
        clf__copy_saved(&self->coro->block.resumer, &worker->resumed->block.resumer);
}

/* Makes the worker's loop look like a suspended coroutine. So one transfer instruction serves for
 * both ways of ending a turn, and fibers that wait in one place have one stack in a dump. */
clf_coro *clf__loop_as_coro(struct clf_worker *worker, const clf_coro *running);

/* Gives a direct successor that has not started a stack, makes it the running fiber, and returns
 * its coroutine. If that would take more than a cached stack, it returns the loop's instead. */
clf_coro *clf__start_directly(struct clf_worker *worker, clf_fiber *self, clf_fiber *next);

/* Ends the turn in the loop, whatever FP state the running coroutine has. */
void clf__leave_keeping_fp(clf_fiber *self, void *how);

/* The fiber that a pinned one may switch to directly, if it has started; or NULL. It is the head of
 * `ready`. `switches` is the worker's count with that switch. */
static inline clf_fiber *clf__direct_successor(struct clf_worker *worker, uint64_t switches)
{
    if (CLF_UNLIKELY(!clf__pace_goes_on(&worker->pace, switches)))
        return NULL;
    return clf__runq_peek_ready(&worker->queue);
}

/* Makes `next`, which has left the run queue, the running fiber. The caller must then switch. */
static inline void clf__begin_direct_switch(struct clf_worker *worker, uint64_t switches,
                                            clf_fiber *self, clf_fiber *next)
{
    CLF_POKE(worker->switches, switches);
    next->task.worker = worker;
    worker->depth = next->task.depth;
    worker->nesting = 0;
    worker->leaving = self;
    CLF_WRITE_THREAD_LOCAL(clf__running, &next->task);
}

/* Ends the turn of a fiber that has armed itself, and returns once it has been woken. The caller
 * may be a coroutine that is nested in the fiber. */
CLF_SWITCHES void clf__leave_parked(clf_fiber *self, bool is_pinned)
{
    struct clf_worker *worker = self->task.worker;
    worker->meter.waits++;
    CLF_POKE(self->parked_at, clf__park_clock_read(&worker->park_clock));
    if (CLF_UNLIKELY(CLF_PEEK(clf__own_fp_in_use))) {
        clf__leave_keeping_fp(self, CLF_PARKED);
        return;
    }
    uint64_t switches = CLF_PEEK(worker->switches) + 1;
    clf_fiber *next = is_pinned ? clf__direct_successor(worker, switches) : NULL;
    clf_coro *to;
    if (CLF_LIKELY(next && next != self && (to = next->coro))) {
        clf__runq_pop_ready(&worker->queue);
        clf__begin_direct_switch(worker, switches, self, next);
    } else if (next && next != self) {
        to = clf__start_directly(worker, self, next);
    } else {
        to = clf__loop_as_coro(worker, self->coro);
    }
    clf_coro_transfer(self->coro, to, CLF_PARKED);
}

/* For a signal handler: the fiber that was interrupted with that stack pointer, or NULL. During a
 * direct switch, clf__running already names the next fiber. The thread is still in the one that is
 * leaving until that one's registers are saved, and after that for as long as its stack pointer is
 * the saved one. */
static inline const clf_fiber *clf__fiber_at_sp(uintptr_t sp)
{
    const clf_fiber *running = clf__fiber_self();
    const clf_fiber *leaving = running ? running->task.worker->leaving : NULL;
    if (leaving && (clf__block_state(&leaving->coro->block) == CLF_RUNNING ||
                    (uintptr_t)leaving->coro->block.own.sp == sp))
        return leaving;
    return running;
}

#endif
