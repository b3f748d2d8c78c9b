/* A worker's loop: take a fiber from the run queue, run its turn, and now and then poll for timers
 * and I/O. */
#include "sched/worker.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/futex.h"
#include "base/message.h"
#include "coro/coro.h"
#include "sched/wait.h"

enum {
    POLL_INTERVAL_MAX = 64, /* switches */
    POLL_PERIOD_NS = 50000,
};

void clf__worker_fire_timers(struct clf_worker *worker, int64_t now)
{
    struct clf_list fired = {0}, claimed = {0};
    clf__lock(&worker->timers.lock);
    clf__timers_advance(&worker->timers, now, &fired);
    /* Claim under the timers' lock. A fiber takes it before it can begin another wait, so a timer
     * cannot end a later wait than its own. */
    for (struct clf_link *link = fired.first; link; link = link->next) {
        struct clf_task *task = &CLF_CONTAINER(link, clf_fiber, timer.link)->task;
        if (clf__task_claim(task, -ETIMEDOUT))
            clf__list_append(&claimed, &task->link);
    }
    clf__unlock(&worker->timers.lock);
    worker->depth = 0;
    clf__wake_all(&claimed, worker);
}

void clf__worker_poll_io(struct clf_worker *worker, int64_t now)
{
    struct clf_poller *poller = CLF_PEEK(worker->poller);
    poller->wait(poller, 0);
    clf__worker_add_io_backlog(worker, poller->deliver(poller));
    worker->io_polled_at = now;
}

/* Checks timers and I/O between turns, about every POLL_PERIOD_NS. Reading the clock costs as much
 * as several switches, so the worker counts switches instead, and adapts the count to how long its
 * fibers run. */
static __attribute__((noinline)) void poll_while_busy(struct clf_worker *worker)
{
    clf__sweep_while_busy(worker);
    if (CLF_PEEK(worker->timers.count) || CLF_PEEK(worker->poller)) {
        int64_t now = clf__now(), elapsed = now - CLF_PEEK(worker->polled_at);
        CLF_POKE(worker->polled_at, now);
        clf__worker_submit_io(worker, false);
        /* While the last batch of I/O is still queued, polling would only make the batches
         * smaller. */
        if (CLF_PEEK(worker->poller) && CLF_PEEK(worker->switches) >= worker->io_backlog_ends &&
            now - worker->io_polled_at >= POLL_PERIOD_NS)
            clf__worker_poll_io(worker, now);
        if (elapsed > 2 * POLL_PERIOD_NS)
            worker->poll_interval =
                (unsigned)(worker->poll_interval * (int64_t)POLL_PERIOD_NS / elapsed) + 1;
        else if (elapsed < POLL_PERIOD_NS && worker->poll_interval < POLL_INTERVAL_MAX)
            worker->poll_interval++;
        clf__worker_fire_timers(worker, now);
    } else {
        worker->poll_interval = POLL_INTERVAL_MAX;
    }
    CLF_POKE(worker->next_poll, CLF_PEEK(worker->switches) + worker->poll_interval);
    atomic_signal_fence(memory_order_seq_cst); /* see clf__fence_every_thread */
    clf__runq_prefetch(&worker->queue, worker->poll_interval);
}

/* Returns CLF_YIELDED, CLF_PARKED, or NULL if the fiber has ended. */
static inline __attribute__((always_inline)) void *run_turn(struct clf_worker *worker,
                                                            clf_fiber *fiber)
{
    fiber->task.worker = worker;
    worker->depth = fiber->task.depth;
    clf__running = &fiber->task;
    void *how = clf_coro_resume(fiber->coro, fiber);
    clf__running = NULL;
    return how;
}

/* Taking a reserved stack fails only if the process locked its memory after the spawn, and is also
 * at the limit of mappings. The fiber is then queued again, to use the next stack that is freed. */
static __attribute__((cold, noinline)) void *wait_for_stack(int error)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        clf__print("clearfiber: a fiber must wait for a stack: %s", clf_strerror(error));
    clf__back_off(UINT32_MAX);
    return CLF_YIELDED;
}

static inline __attribute__((always_inline)) void *run_first_turn(struct clf_worker *worker,
                                                                  clf_fiber *fiber)
{
    struct clf_pooled_stack *stack;
    int error = clf__pool_take_reserved(fiber->size_class, &stack);
    if (CLF_UNLIKELY(error))
        return wait_for_stack(error);
    fiber->coro = clf__coro_place(stack, clf_fiber_main, clf__fiber_name(fiber), fiber->coro_flags);
    atomic_signal_fence(memory_order_seq_cst); /* see clf__fence_every_thread */
    clf__emit(CLF_EVENT_START, worker, fiber);
    worker->nesting = fiber->task.depth;
    worker->has_spawned = false;
    void *how = run_turn(worker, fiber);
    worker->nesting = 0;
    return how;
}

static __attribute__((noinline)) void requeue_migratable(struct clf_worker *worker,
                                                         clf_fiber *fiber, void *how)
{
    clf__sweep_migratable(fiber);
    if (how == CLF_YIELDED || clf__task_second_to_arrive(&fiber->task))
        clf__worker_offer(worker, fiber, CLF_OFFER_FIFO);
}

/* Requeues, frees or leaves parked a fiber whose turn is over, as `how` says. */
static inline __attribute__((always_inline)) void finish_turn(struct clf_worker *worker,
                                                              clf_fiber *fiber, void *how)
{
    if (how == CLF_YIELDED && CLF_LIKELY(fiber->task.kind != CLF_MIGRATABLE)) {
        clf__runq_push(&worker->queue, fiber);
    } else if (!how) {
        clf__fiber_finish(fiber, worker);
    } else {
        if (how == CLF_PARKED)
            CLF_POKE(fiber->parked_at, clf__park_clock_read(&worker->park_clock));
        if (CLF_UNLIKELY(fiber->task.kind == CLF_MIGRATABLE))
            requeue_migratable(worker, fiber, how);
    }
}

static __attribute__((noinline)) void emit_end_of_turn(struct clf_worker *worker, clf_fiber *fiber,
                                                       const void *how)
{
    clf__emit(how == CLF_YIELDED  ? CLF_EVENT_YIELD
              : how == CLF_PARKED ? CLF_EVENT_PARK
                                  : CLF_EVENT_END,
              worker, fiber);
}

/* Runs fibers until the runtime has finished, and returns false; or until the events of a turn gain
 * their first subscriber or lose their last, and returns true. It is inlined once for each value of
 * `is_observed`, so that a switch tests nothing while nobody subscribes. */
static inline __attribute__((always_inline)) bool take_turns(struct clf_worker *worker,
                                                             bool is_observed)
{
    for (;;) {
        /* Without this, gcc computes each field's address once, and spills them all to the
         * stack. */
        __asm__("" : "+r"(worker));
        clf_fiber *fiber = clf__runq_pop(&worker->queue);
        if (CLF_UNLIKELY(!fiber)) {
            if (!clf__worker_idle(worker))
                return false;
        } else {
            if (is_observed)
                clf__emit(CLF_EVENT_RUN, worker, fiber);
            void *how =
                CLF_LIKELY(fiber->coro) ? run_turn(worker, fiber) : run_first_turn(worker, fiber);
            if (CLF_LIKELY(clf__count_one(&worker->switches) < CLF_PEEK(worker->next_poll))) {
                if (is_observed)
                    emit_end_of_turn(worker, fiber, how);
                finish_turn(worker, fiber, how);
                continue;
            }
            /* Both copies test here, so that a new subscriber sees the turn in progress end. */
            if (CLF_IS_OBSERVED(CLF_TURN_EVENTS))
                emit_end_of_turn(worker, fiber, how);
            finish_turn(worker, fiber, how);
            poll_while_busy(worker);
        }
        clf__park_clock_expire(&worker->park_clock);
        if (CLF_IS_OBSERVED(CLF_TURN_EVENTS) != is_observed)
            return true;
    }
}

__attribute__((noinline)) void clf_worker_run(struct clf_worker *worker)
{
    worker->fp_control = clf__fp_control_get();
    worker->poll_interval = POLL_INTERVAL_MAX;
    CLF_POKE(worker->polled_at, clf__now());
    CLF_POKE(worker->is_busy, true);
    while (CLF_IS_OBSERVED(CLF_TURN_EVENTS) ? take_turns(worker, true) : take_turns(worker, false))
        continue;
    clf__records_drain(&worker->records, 0);
}
