/* A worker's loop: take a fiber from the run queue, run its turn, and now and then poll for timers
 * and I/O. */
#include "sched/worker.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/futex.h"
#include "base/message.h"
#include "coro/coro.h"
#include "sched/errand.h"
#include "sched/wait.h"

#define IO_OVERDUE_NS (500 * CLF_MICROSECOND) /* with one more turn: 1 ms, or two turns */

enum {
    DRAIN_POLLS_MAX = 1024
};

void clf__worker_fire_timers(struct clf_worker *here, struct clf_timers *timers, int64_t now)
{
    struct clf_list fired = {0}, claimed = {0};
    if (!CLF_PEEK(timers->count))
        return;
    clf__lock(&timers->lock);
    clf__timers_advance(timers, now, &fired);
    /* Claim under the timers' lock. A fiber takes it before it can begin another wait, so a timer
     * cannot end a later wait than its own. */
    for (struct clf_link *link = fired.first; link; link = link->next) {
        struct clf_task *task = &CLF_CONTAINER(link, clf_fiber, timer.link)->task;
        if (clf__task_claim(task, -ETIMEDOUT))
            clf__list_append(&claimed, &task->link);
    }
    clf__unlock(&timers->lock);
    here->depth = 0;
    clf__wake_all(&claimed, here);
}

void clf__worker_poll_io(struct clf_worker *worker, int64_t now)
{
    struct clf_poller *poller = CLF_PEEK(worker->poller);
    poller->wait(poller, 0);
    clf__worker_add_io_backlog(worker, poller->deliver(poller));
    clf__worker_note_io_poll(worker, poller, now);
}

static void poll_io_while_busy(struct clf_worker *worker, const struct clf_poller *poller,
                               int64_t now)
{
    int64_t elapsed = now - worker->io_polled_at;
    clf__worker_submit_io(worker, false);
    if (worker->pace.serves_high || elapsed >= IO_OVERDUE_NS) {
        unsigned polls = 0;
        do
            clf__worker_poll_io(worker, now);
        while (poller->has_more && ++polls < DRAIN_POLLS_MAX);
    } else if (elapsed >= CLF_POLL_PERIOD_NS &&
               CLF_PEEK(worker->switches) >= worker->io_backlog_ends) {
        /* While the last batch is still queued, polling would only make the batches smaller. */
        clf__worker_poll_io(worker, now);
    }
}

static void poll_while_busy(struct clf_worker *worker, int64_t now)
{
    CLF_POKE(worker->polled_at, now);
    clf__pace_note_poll(worker);
    clf__delays_review(worker, now);
    const struct clf_poller *poller = CLF_PEEK(worker->poller);
    if (poller)
        poll_io_while_busy(worker, poller, now);
    clf__worker_fire_timers(worker, &worker->timers, now);
    clf__worker_fire_timers(worker, &worker->migratable_timers, now);
    if (worker->runtime->worker_count > 1)
        clf__relieve_others(worker, now);
}

/* The end of the last of the turns that followed from one resume. */
struct turn_end {
    clf_fiber *fiber;
    void *how; /* CLF_YIELDED, CLF_PARKED, CLF_MOVED, or NULL if the fiber has ended */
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

static __attribute__((noinline)) void requeue_in_general(struct clf_worker *worker,
                                                         clf_fiber *fiber, const void *how)
{
    bool is_normal = fiber->task.priority == CLF_PRIORITY_NORMAL;
    if (how == CLF_MOVED) {
        /* Release: from now on, the destination's sweep may shrink the fiber. */
        __atomic_store_n(&fiber->task.worker, worker->destination, __ATOMIC_RELEASE);
        clf__worker_hand_over(worker, worker->destination, fiber);
        return;
    }
    if (fiber->task.kind == CLF_MIGRATABLE) {
        clf__sweep_migratable(fiber);
        if (how == CLF_YIELDED)
            clf__worker_offer(worker, fiber, CLF_OFFER_FIFO);
        else
            clf__wake_in_general(&fiber->task, worker); /* only if its waker has arrived already */
    } else if (CLF_LIKELY(is_normal && CLF_PEEK(worker->switches) != worker->delays.timed_yield)) {
        clf__runq_push(&worker->queue, fiber);
    } else {
        clf__runq_push_ranked(&worker->queue, fiber);
    }
    if (how == CLF_YIELDED && is_normal)
        clf__runq_note_yield(&worker->queue);
}

/* Requeues, frees or leaves parked a fiber whose turn is over, as `how` says. */
static inline __attribute__((always_inline)) void finish_turn(struct clf_worker *worker,
                                                              clf_fiber *fiber, const void *how)
{
    worker->last_to_park = NULL;
    if (!how)
        clf__fiber_finish(fiber, worker);
    else if (how == CLF_PARKED && CLF_LIKELY(fiber->task.kind == CLF_PINNED))
        worker->last_to_park = fiber;
    else
        requeue_in_general(worker, fiber, how);
}

/* The end of a turn at which the worker attends to its other duties. See pace.h. */
static __attribute__((noinline)) void stop(struct clf_worker *worker, clf_fiber *fiber,
                                           const void *how)
{
    uint64_t ticks = worker->pace.stopped_at = clf__ticks();
    /* Asked anew, so that a new subscriber sees the turn in progress end. */
    if (CLF_IS_OBSERVED(CLF_TURN_EVENTS))
        clf__emit_with(
            !how                ? CLF_EVENT_END
            : how == CLF_PARKED ? CLF_EVENT_PARK
                                : CLF_EVENT_YIELD,
            worker, fiber,
            (union clf_event_detail){.destination = how == CLF_MOVED ? worker->destination : NULL});
    if (CLF_UNLIKELY(CLF_PEEK(worker->switches) >= worker->delays.timed_turn))
        clf__delays_end_timed_turn(worker, how && how != CLF_PARKED ? fiber : NULL);
    bool polls = clf__pace_poll_is_due(&worker->pace, ticks), has_yielded = how == CLF_YIELDED;
    int64_t last_poll = CLF_PEEK(worker->polled_at), now = polls ? clf__now() : last_poll;
    if (polls && worker->runtime->worker_count > 1)
        clf__load_sample(worker, now, how ? fiber : NULL, has_yielded);
    /* A fiber that yields goes behind those that became runnable during its turn. */
    if (!has_yielded)
        finish_turn(worker, fiber, how);
    if (polls) {
        worker->withholds_yielder = has_yielded;
        poll_while_busy(worker, now);
        worker->withholds_yielder = false;
    }
    if (has_yielded)
        finish_turn(worker, fiber, how);
    if (polls)
        clf__runq_limit_quantum(&worker->queue, last_poll, now);
    if (CLF_UNLIKELY(worker->relief.held) &&
        CLF_PEEK(worker->switches) >= worker->relief.next_rescue)
        clf__rescue_next(worker, now);
    if (polls)
        clf__sweep_while_busy(worker);
    if (polls && clf__errand_is_due(now))
        clf__errand_run();
    if (polls || !CLF_IS_OBSERVED(CLF_TURN_EVENTS)) /* every observed turn ends in a stop */
        clf__runq_plan_prefetch(&worker->queue);
}

__attribute__((noinline)) void clf_worker_run(struct clf_worker *worker)
{
    worker->fiber_routes = clf__coro_fiber_routes();
    worker->size_class = clf__size_class(worker->runtime->stack_size, true);
    worker->fp_control = clf__fp_control_get();
    clf__pace_note_poll(worker);
    clf__delays_start(worker, clf__now());
    clf__worker_become_busy(worker);
    for (bool is_observed = clf__pace_plan(worker);;) {
        /* Without this, gcc computes each field's address once, and spills them all to the
         * stack. */
        CLF_RENEW(worker);
        bool is_timed;
        clf_fiber *fiber = clf__runq_pop(&worker->queue, CLF_PEEK(worker->switches), &is_timed);
        if (CLF_UNLIKELY(!fiber)) {
            if (!clf__worker_idle(worker))
                break;
        } else {
            if (CLF_UNLIKELY(is_timed))
                clf__delays_record(worker, fiber);
            if (CLF_UNLIKELY(is_observed))
                clf__emit(CLF_EVENT_RUN, worker, fiber);
            struct turn_end end = fiber->coro ? resume(worker, fiber) : start(worker, fiber);
            if (CLF_LIKELY(clf__pace_goes_on(&worker->pace, clf__count_one(&worker->switches)))) {
                finish_turn(worker, end.fiber, end.how);
                continue;
            }
            stop(worker, end.fiber, end.how);
        }
        is_observed = clf__pace_plan(worker);
    }
    clf__emit(CLF_EVENT_QUIT, worker, NULL);
    clf__records_drain(&worker->records, 0);
}
