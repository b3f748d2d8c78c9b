/* A worker has two chores, and each is scheduled only by activity that could have left memory
 * unused. So a worker that stays idle finishes them, and then sleeps for good.
 *
 *     trim   A second after fibers were spawned or ended, it sets aside cached stacks and records.
 *            They are then freed, along with the page tables of unused parts of slabs.
 *     pass   A few seconds after any fiber ran, it goes through all fiber records, and shrinks the
 *            stack of each of its own fibers that has run since the previous pass.
 *
 * A switch records nothing for this, so a pass cannot tell a fiber that went deep once from one
 * that often does. It shrinks both, and the second kind takes page faults again. To bound that
 * cost, passes that take long are spaced further apart.
 *
 * The work is cut into slices, between which the worker runs its fibers.
 *
 * A fiber must not run while it is shrunk. A pinned one cannot, since its worker is doing the
 * shrinking, from its loop. A migratable one that is parked is held as hold_parked describes, which
 * tests/runtime/sched/model checks. One that is runnable could be stolen at any moment, so it is
 * shrunk at the end of a turn instead, once in each *epoch*. */
#include "sched/sweep.h"

#include "coro/shrink.h"
#include "sched/wait.h"

#include <stdlib.h>
#include <string.h>

#define TRIM_INTERVAL_NS CLF_SECOND
#define PASS_INTERVAL_MIN_NS (2 * CLF_SECOND)
#define PASS_INTERVAL_MAX_NS (5 * CLF_SECOND)
#define EPOCH_NS (3 * CLF_SECOND)
#define SLICE_NS (200 * CLF_MICROSECOND)
#define PAUSE_NS (2 * SLICE_NS)                    /* a busy worker's least time between slices */
#define PARK_CLOCK_LAG_NS (1100 * CLF_MILLISECOND) /* see park_clock.h */

enum {
    PASS_INTERVAL_PER_COST = 200, /* so passes take 0.5% of a worker, until the maximum interval */
    DELAY_PER_LONG_SLICE = 8,
};

_Atomic uint8_t clf__sweep_epoch;

struct slice {
    struct clf_worker *worker;
    int64_t until;
    struct clf_residency residency;
};

static bool shrinks_stacks;

void clf__sweep_set_up(void)
{
    const char *text = secure_getenv("CLEARFIBER_SHRINK");
    shrinks_stacks = !text || strcmp(text, "0") != 0;
}

void clf__sweep_shrink_now(clf_fiber *fiber)
{
    struct clf_residency residency = {0};
    for (unsigned step = 0; shrinks_stacks && clf__coro_shrink(fiber->coro, step, &residency);)
        step++;
    fiber->swept_in = CLF_PEEK(clf__sweep_epoch);
    clf__residency_deinit(&residency);
}

/* A parked migratable fiber is queued by the second of two arrivals (task.h), and `handoff` is odd
 * between them. This withdraws the first arrival, so that a waker leaves the fiber for us to queue.
 * If it returns true, the caller must arrive again. */
static bool hold_parked(struct clf_task *task)
{
    /* Acquire: pairs with the arrival, which follows the store to `worker`. */
    uint32_t arrivals = CLF_PEEK(task->handoff);
    return arrivals % 2 == 1 &&
           atomic_compare_exchange_strong_explicit(&task->handoff, &arrivals, arrivals + 1,
                                                   memory_order_acquire, memory_order_relaxed);
}

/* Other threads may be reusing the record. But this worker is stored there only by itself, or by
 * one that has handed it a moving fiber, and freeing a record clears the field: so if this is true,
 * the fields read before it were of a fiber whose last turn was here, and that turn is over. */
static bool last_ran_on(const clf_fiber *fiber, const struct clf_worker *worker)
{
    atomic_thread_fence(memory_order_acquire); /* pairs with clf__records_push */
    return __atomic_load_n(&fiber->task.worker, __ATOMIC_ACQUIRE) == worker;
}

/* Returns true if the fiber needs another step. */
static bool shrink_one_step(clf_fiber *fiber, bool is_pinned, struct slice *slice)
{
    struct clf_worker *worker = slice->worker;
    if (is_pinned)
        return clf__coro_shrink(fiber->coro, worker->sweep.step, &slice->residency);
    if (!hold_parked(&fiber->task))
        return false;
    /* It may have run elsewhere before we held it, and then it may still be on its stack. */
    bool has_more = last_ran_on(fiber, worker) &&
                    clf__coro_shrink(fiber->coro, worker->sweep.step, &slice->residency);
    clf__wake_in_general(&fiber->task, worker);
    return has_more;
}

/* Returns false to be given the same record again. */
static bool sweep_fiber(clf_fiber *fiber, void *context)
{
    struct slice *slice = context;
    struct clf_sweep *sweep = &slice->worker->sweep;
    bool has_stack = __atomic_load_n(&fiber->coro, __ATOMIC_RELAXED);
    bool is_pinned = __atomic_load_n(&fiber->task.kind, __ATOMIC_RELAXED) == CLF_PINNED;
    if (!has_stack || !last_ran_on(fiber, slice->worker) ||
        (CLF_PEEK(fiber->task.reason) != CLF_NOT_WAITING &&
         CLF_PEEK(fiber->parked_at) < sweep->swept_before))
        return true;
    if (clf__now() >= slice->until)
        return false;
    if (sweep->step_is_of == 0 || sweep->step_is_of != fiber->id)
        sweep->step = 0;
    sweep->step_is_of = shrink_one_step(fiber, is_pinned, slice) ? fiber->id : 0;
    sweep->step++;
    return sweep->step_is_of == 0;
}

static uint64_t count_spawns_and_ends(const struct clf_worker *worker)
{
    return CLF_PEEK(worker->spawned) + CLF_PEEK(worker->ended);
}

/* While fibers are still being spawned and ending, this sets aside only stacks that seem unneeded.
 * After a quiet interval, it takes all that are cached. */
static void trim(struct clf_worker *worker, int64_t now)
{
    static _Atomic int64_t shared_at; /* when any worker last trimmed what all threads share */
    struct clf_sweep *sweep = &worker->sweep;
    uint64_t count = count_spawns_and_ends(worker);
    bool is_quiet = count == sweep->spawns_and_ends;
    sweep->spawns_and_ends = count;
    sweep->trim_at = is_quiet ? 0 : now + TRIM_INTERVAL_NS;
    sweep->is_releasing = true;
    clf__records_drain(&worker->records, 0);
    if (is_quiet) {
        clf__pool_expire_all();
        clf__records_trim();
        clf__records_plan_release();
        return;
    }
    clf__pool_expire_half_of_own();
    if (now - CLF_PEEK(shared_at) >= TRIM_INTERVAL_NS) {
        CLF_POKE(shared_at, now);
        clf__pool_expire_unneeded();
        clf__records_plan_release();
    }
}

static void begin_pass(struct clf_worker *worker, int64_t now)
{
    struct clf_sweep *sweep = &worker->sweep;
    sweep->pass_at = 0;
    sweep->is_in_pass = shrinks_stacks;
    sweep->step_is_of = 0;
    sweep->cursor = (struct clf_record_cursor){0};
    sweep->swept_before = sweep->began_at - PARK_CLOCK_LAG_NS;
    sweep->began_at = now;
    sweep->cost = 0;
    sweep->switches = CLF_PEEK(worker->switches);
    /* Records are also freed by joins, which no trim follows. */
    clf__records_drain(&worker->records, 0);
    clf__records_plan_release();
    sweep->is_releasing = true;
    CLF_POKE(clf__sweep_epoch, (uint8_t)(now / EPOCH_NS));
}

static bool has_work(const struct clf_sweep *sweep)
{
    return sweep->is_releasing || sweep->is_in_pass;
}

/* Begins the chores that are due, and schedules those that the worker's activity calls for. Returns
 * when the next is due. */
static int64_t plan(struct clf_worker *worker, int64_t now)
{
    struct clf_sweep *sweep = &worker->sweep;
    if (sweep->trim_at == 0 && count_spawns_and_ends(worker) != sweep->spawns_and_ends) {
        sweep->spawns_and_ends = count_spawns_and_ends(worker);
        sweep->trim_at = now + TRIM_INTERVAL_NS;
    }
    if (sweep->pass_at == 0 && !sweep->is_in_pass &&
        CLF_PEEK(worker->switches) != sweep->switches) {
        int64_t interval = clf__min(sweep->cost * PASS_INTERVAL_PER_COST, PASS_INTERVAL_MAX_NS);
        sweep->pass_at = clf__max(sweep->began_at + interval, now + PASS_INTERVAL_MIN_NS);
    }
    if (sweep->trim_at != 0 && now >= sweep->trim_at)
        trim(worker, now);
    if (sweep->pass_at != 0 && now >= sweep->pass_at)
        begin_pass(worker, now);
    return clf__min(sweep->trim_at ? sweep->trim_at : CLF_NEVER,
                    sweep->pass_at ? sweep->pass_at : CLF_NEVER);
}

/* Returns the time at which it stopped. */
static int64_t work_until(struct clf_worker *worker, int64_t now, int64_t until)
{
    struct clf_sweep *sweep = &worker->sweep;
    struct slice slice = {.worker = worker, .until = until};
    for (int64_t before = now; sweep->is_in_pass && now < until; before = now) {
        sweep->is_in_pass = clf__records_visit_some(&sweep->cursor, sweep_fiber, &slice);
        now = clf__now();
        sweep->cost += now - before;
    }
    clf__residency_deinit(&slice.residency);
    for (; sweep->is_releasing && now < until; now = clf__now())
        sweep->is_releasing = clf__pool_release_some() || clf__records_release_some();
    return now;
}

/* Works for one slice if there is work. Returns when there next will be. */
static int64_t advance(struct clf_worker *worker, int64_t now, int64_t slice_length)
{
    struct clf_sweep *sweep = &worker->sweep;
    int64_t next = plan(worker, now);
    if (has_work(sweep)) {
        now = work_until(worker, now, now + slice_length);
        next = plan(worker, now);
    }
    sweep->due_at = has_work(sweep) ? now : next;
    /* Activity is noticed only by looking, so a busy worker looks even if nothing is due. */
    sweep->look_at = has_work(sweep) ? 0 : clf__min(next, now + TRIM_INTERVAL_NS);
    return sweep->due_at;
}

void clf__sweep_while_busy(struct clf_worker *worker)
{
    const struct clf_sweep *sweep = &worker->sweep;
    if (CLF_LIKELY(clf__read_clock(CLOCK_MONOTONIC_COARSE) < sweep->look_at))
        return;
    int64_t now = clf__now(), delay = now - sweep->due_at;
    /* A worker whose turns are long polls seldom, and needs longer slices to finish in time. */
    if (!has_work(sweep) || delay >= PAUSE_NS)
        advance(worker, now, clf__max(SLICE_NS, delay / DELAY_PER_LONG_SLICE));
}

int64_t clf__sweep_while_idle(struct clf_worker *worker, int64_t now)
{
    return advance(worker, now, SLICE_NS);
}
