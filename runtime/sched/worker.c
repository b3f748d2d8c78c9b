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
    worker->next_poll = CLF_PEEK(worker->switches) + worker->poll_interval;
    clf__runq_plan_prefetch(&worker->queue);
}

/* The end of the last of the turns that followed from one resume. */
struct turn_end {
    clf_fiber *fiber;
    void *how; /* CLF_YIELDED, CLF_PARKED, or NULL if the fiber has ended */
};

static inline __attribute__((always_inline)) struct turn_end resume(struct clf_worker *worker,
                                                                    clf_fiber *fiber)
{
    clf_coro *coro = fiber->coro;
    fiber->task.worker = worker;
    worker->depth = fiber->task.depth;
    worker->resumed = coro;
    CLF_WRITE_THREAD_LOCAL(clf__running, &fiber->task);
    struct turn_end end = {.how = clf_coro_resume(coro, NULL)};
    end.fiber = clf__fiber_self();
    CLF_WRITE_THREAD_LOCAL(clf__running, NULL);
    worker->leaving = NULL;
    worker->nesting = 0;
    return end;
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

static inline __attribute__((always_inline)) struct turn_end start(struct clf_worker *worker,
                                                                   clf_fiber *fiber)
{
    struct clf_pooled_stack *stack;
    int error = clf__pool_take_reserved(fiber->size_class, &stack);
    if (CLF_UNLIKELY(error))
        return (struct turn_end){fiber, wait_for_stack(error)};
    const char *name = clf__fiber_name(fiber);
    fiber->coro = CLF_LIKELY(worker->fiber_routes && !fiber->coro_flags)
                      ? clf__coro_place_plain(stack, clf_fiber_main, name, worker->fiber_routes)
                      : clf__coro_place_fiber(stack, name, fiber->coro_flags);
    atomic_signal_fence(memory_order_seq_cst); /* see clf__fence_every_thread */
    clf__emit(CLF_EVENT_START, worker, fiber);
    worker->nesting = fiber->task.depth;
    worker->has_spawned = false;
    return resume(worker, fiber);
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
    if (!how)
        clf__fiber_finish(fiber, worker);
    else if (CLF_UNLIKELY(fiber->task.kind == CLF_MIGRATABLE))
        requeue_migratable(worker, fiber, how);
    else if (how == CLF_YIELDED)
        clf__runq_push(&worker->queue, fiber);
}

static __attribute__((noinline)) void emit_end_of_turn(struct clf_worker *worker, clf_fiber *fiber,
                                                       const void *how)
{
    clf__emit(how == CLF_YIELDED  ? CLF_EVENT_YIELD
              : how == CLF_PARKED ? CLF_EVENT_PARK
                                  : CLF_EVENT_END,
              worker, fiber);
}

/* Sets the limit for the next poll, or to 0 while the events of a turn have subscribers. Returns
 * whether they do. */
static bool renew_switch_limit(struct clf_worker *worker)
{
    clf__park_clock_expire(&worker->park_clock);
    /* Store, and then look: a subscriber that we miss zeroes the limit after this store. */
    CLF_POKE(worker->switch_limit, worker->next_poll);
    atomic_signal_fence(memory_order_seq_cst); /* see clf__fence_every_thread */
    if (!CLF_IS_OBSERVED(CLF_TURN_EVENTS))
        return false;
    CLF_POKE(worker->switch_limit, 0);
    return true;
}

__attribute__((noinline)) void clf_worker_run(struct clf_worker *worker)
{
    worker->fiber_routes = clf__coro_fiber_routes();
    worker->size_class = clf__size_class(worker->runtime->stack_size, true);
    worker->fp_control = clf__fp_control_get();
    worker->poll_interval = POLL_INTERVAL_MAX;
    CLF_POKE(worker->polled_at, clf__now());
    CLF_POKE(worker->is_busy, true);
    for (bool is_observed = renew_switch_limit(worker);;) {
        /* Without this, gcc computes each field's address once, and spills them all to the
         * stack. */
        CLF_RENEW(worker);
        clf_fiber *fiber = clf__runq_pop(&worker->queue);
        if (CLF_UNLIKELY(!fiber)) {
            if (!clf__worker_idle(worker))
                break;
        } else {
            if (CLF_UNLIKELY(is_observed))
                clf__emit(CLF_EVENT_RUN, worker, fiber);
            struct turn_end end = fiber->coro ? resume(worker, fiber) : start(worker, fiber);
            uint64_t switches = clf__count_one(&worker->switches);
            if (CLF_LIKELY(switches < CLF_PEEK(worker->switch_limit))) {
                finish_turn(worker, end.fiber, end.how);
                continue;
            }
            /* Not `is_observed`, so that a new subscriber sees the turn in progress end. */
            if (CLF_IS_OBSERVED(CLF_TURN_EVENTS))
                emit_end_of_turn(worker, end.fiber, end.how);
            finish_turn(worker, end.fiber, end.how);
            if (switches >= worker->next_poll)
                poll_while_busy(worker);
        }
        is_observed = renew_switch_limit(worker);
    }
    clf__records_drain(&worker->records, 0);
}
