#include "sched/relief.h"

#include "sched/worker.h"

/* A sentry outlasts its need by this, so that a worker that is often briefly busy does not have to
 * wake one each time. */
#define LINGER_NS (4 * CLF_MILLISECOND)

bool clf__worker_is_held(const struct clf_worker *worker, int64_t now)
{
    return CLF_PEEK(worker->is_busy) && now - CLF_PEEK(worker->polled_at) > CLF_HELD_NS;
}

static bool has_wards(const struct clf_worker *worker)
{
    return CLF_PEEK(worker->queue.lanes.dealt) || CLF_PEEK(worker->migratable_timers.count) ||
           CLF_PEEK(worker->migratable_io_waits);
}

static void relieve(struct clf_worker *worker, struct clf_worker *held, int64_t now)
{
    /* Acquire: pairs with the count's increment, which follows the making of the poller. */
    if (atomic_load_explicit(&held->migratable_io_waits, memory_order_acquire)) {
        struct clf_poller *poller = CLF_PEEK(held->poller);
        poller->relieve(poller, worker);
    }
    clf__worker_fire_timers(worker, &held->migratable_timers, now);
    /* With several to choose from, each has its chance. */
    if ((CLF_PEEK(held->queue.stealable) || CLF_PEEK(held->queue.lanes.dealt)) &&
        (!worker->relief.held || clf__worker_random(worker) % 2))
        worker->relief.held = held;
}

void clf__relieve_others(struct clf_worker *worker, int64_t now)
{
    clf_runtime *runtime = worker->runtime;
    if (now - CLF_PEEK(runtime->relieved_at) < CLF_HELD_NS / 2)
        return;
    CLF_POKE(runtime->relieved_at, now);
    for (unsigned i = 0; i < runtime->worker_count; i++)
        if (i != worker->index && clf__worker_is_held(&runtime->workers[i], now))
            relieve(worker, &runtime->workers[i], now);
}

static bool rescue_fiber(struct clf_worker *worker, struct clf_worker *held, unsigned rank)
{
    clf_fiber *fiber = clf__runq_rescue(&held->queue, rank);
    if (!fiber)
        return false;
    clf__reassign(fiber, held, worker);
    clf__runq_push_stolen(&worker->queue, fiber);
    clf__worker_note_steal(worker, held, 1);
    return true;
}

/* A tree moves whole. To start its fibers one by one would run it breadth first. */
static bool rescue_tree(struct clf_worker *worker, struct clf_worker *held)
{
    uint32_t fibers = clf__runq_rescue_tree(&worker->queue, &held->queue);
    if (fibers == 0)
        return false;
    clf__worker_note_steal(worker, held, fibers);
    atomic_thread_fence(memory_order_seq_cst); /* the producer's fence */
    clf__wake_a_searcher(worker);
    return true;
}

void clf__rescue_next(struct clf_worker *worker, int64_t now)
{
    struct clf_worker *held = worker->relief.held;
    if (!clf__worker_is_held(held, now) ||
        !(rescue_fiber(worker, held, CLF_PRIORITY_HIGH) ||
          rescue_fiber(worker, held, CLF_PRIORITY_NORMAL) || rescue_tree(worker, held) ||
          rescue_fiber(worker, held, CLF_PRIORITY_LOW))) {
        worker->relief.held = NULL;
        return;
    }
    worker->relief.next_rescue =
        CLF_PEEK(worker->switches) + 2; /* its own fibers have every other */
}

static void note_need(clf_runtime *runtime, int64_t now)
{
    if (now - CLF_PEEK(runtime->sentry_needed_at) > CLF_HELD_NS)
        CLF_POKE(runtime->sentry_needed_at, now);
}

bool clf__needs_sentry(clf_runtime *runtime, int64_t now)
{
    if (CLF_LIKELY(!CLF_PEEK(runtime->has_had_wards)))
        return false;
    for (unsigned i = 0; i < runtime->worker_count; i++) {
        if (CLF_PEEK(runtime->workers[i].is_busy) && has_wards(&runtime->workers[i])) {
            note_need(runtime, now);
            return true;
        }
    }
    return now - CLF_PEEK(runtime->sentry_needed_at) < LINGER_NS;
}

void clf__worker_announce_ward(struct clf_worker *worker)
{
    clf_runtime *runtime = worker->runtime;
    if (runtime->worker_count == 1)
        return;
    if (!CLF_PEEK(runtime->has_had_wards))
        CLF_POKE(runtime->has_had_wards, true);
    note_need(runtime, CLF_PEEK(worker->polled_at));
    atomic_thread_fence(memory_order_seq_cst); /* the producer's fence */
    if (!CLF_PEEK(runtime->has_sentry))
        clf__wake_a_searcher(worker);
}
