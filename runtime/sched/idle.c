/* What a worker does without work, and how it is told of some. tests/runtime/sched/model checks
 * this.
 *
 * An idle worker first *searches*: for a few microseconds it watches its inbox and tries to steal.
 * Then it sleeps. No wake-up may be lost, so the two sides mirror each other:
 *
 *     a giver                           a worker
 *     queues the fiber                  stops counting as a searcher, and says that it sleeps
 *     fence                             fence
 *     looks for sleepers                looks at the queues again
 *
 * With both fences, at least one sees the other. A giver of stealable work wakes nobody while
 * there is a searcher, which keeps a stream of spawns free of system calls. In return, a searcher
 * that finds work looks at the queues again too, and wakes a successor if any is left.
 *
 * `searchers` may lag below the truth, which costs a needless wake, but is never above it. */
#include "base/clock.h"
#include "base/compiler.h"
#include "base/futex.h"
#include "sched/worker.h"
#include "stack/pool.h"

#include <sys/syscall.h>
#include <unistd.h>

#define SEARCH_NS (30 * CLF_MICROSECOND)
#define LOOK_INTERVAL_NS (2 * CLF_MICROSECOND)
#define TIDY_INTERVAL_NS CLF_SECOND

/* Of those who try at once, the worker included, one succeeds. */
static bool end_sleep(struct clf_worker *worker, enum clf_sleep_state next)
{
    uint32_t asleep = CLF_ASLEEP;
    /* Sequentially consistent: for a sender to the inbox, this is the look after the fence. */
    if (atomic_load(&worker->sleep) != CLF_ASLEEP ||
        !atomic_compare_exchange_strong(&worker->sleep, &asleep, next))
        return false;
    atomic_fetch_sub(&worker->runtime->sleepers, 1);
    return true;
}

/* After ending its sleep, which acquired its poller. */
static void interrupt(struct clf_worker *worker)
{
    const struct clf_poller *poller = CLF_PEEK(worker->poller);
    if (poller)
        syscall(SYS_write, poller->wake_fd, &(uint64_t){1}, sizeof(uint64_t));
    else
        clf__futex_wake(&worker->sleep);
}

void clf__worker_rouse(struct clf_worker *worker)
{
    if (end_sleep(worker, CLF_AWAKE))
        interrupt(worker);
}

void clf__worker_send(struct clf_worker *worker, clf_fiber *fiber)
{
    clf__runq_send(&worker->queue, fiber);
    clf__worker_rouse(worker);
}

static struct clf_worker *worker_after(const struct clf_worker *worker, uint64_t steps)
{
    return &worker->runtime->workers[(worker->index + steps) % worker->runtime->worker_count];
}

static void wake_a_searcher(struct clf_worker *nearest)
{
    clf_runtime *runtime = nearest->runtime;
    if (CLF_PEEK(runtime->sleepers) <= 0 || CLF_PEEK(runtime->searchers) > 0)
        return;
    for (unsigned i = 0; i < runtime->worker_count; i++) {
        struct clf_worker *worker = worker_after(nearest, i);
        if (end_sleep(worker, CLF_WOKEN_TO_SEARCH)) {
            atomic_fetch_add(&runtime->searchers, 1);
            interrupt(worker);
            return;
        }
    }
}

void clf__worker_offer(struct clf_worker *worker, clf_fiber *fiber, enum clf_offer how)
{
    bool was_empty = clf__runq_offer(&worker->queue, fiber, how);
    if (worker->runtime->worker_count == 1 && how != CLF_OFFER_REMOTE)
        return;
    /* The giver's fence. Otherwise the earlier fiber's served: nobody sleeps past this queue
     * without a searcher having been woken for it. */
    if (was_empty)
        atomic_thread_fence(memory_order_seq_cst);
    wake_a_searcher(worker);
}

static bool anything_is_stealable(const clf_runtime *runtime)
{
    for (unsigned i = 0; i < runtime->worker_count; i++)
        if (CLF_PEEK(runtime->workers[i].queue.stealable))
            return true;
    return false;
}

static void stop_searching(struct clf_worker *worker)
{
    if (worker->searching)
        atomic_fetch_sub(&worker->runtime->searchers, 1);
    worker->searching = false;
}

/* Before the worker goes back to running fibers. */
static void pass_search_on(struct clf_worker *worker)
{
    stop_searching(worker);
    if (worker->runtime->worker_count == 1)
        return;
    atomic_thread_fence(memory_order_seq_cst); /* the worker's fence */
    if (anything_is_stealable(worker->runtime))
        wake_a_searcher(worker);
}

/* A lone fiber whose owner is about to run it, as between a spawn and its join, is worth more
 * where it is. It is taken only if it is still there at the next look. */
struct sighting {
    const struct clf_runq *queue;
    uint32_t taken;
};

/* With `lone` NULL, takes whatever there is. */
static bool steal(struct clf_worker *thief, struct sighting *lone)
{
    struct sighting earlier = lone ? *lone : (struct sighting){0}, latest = {0};
    unsigned others = thief->runtime->worker_count - 1;
    if (!earlier.queue)
        clf__worker_random(thief);
    for (unsigned i = 0; i < others; i++) {
        struct clf_worker *victim = worker_after(thief, 1 + ((thief->random >> 33) + i) % others);
        struct clf_runq *queue = &victim->queue;
        uint32_t stealable = CLF_PEEK(queue->stealable), taken = CLF_PEEK(queue->taken);
        bool has_waited = queue == earlier.queue && taken == earlier.taken;
        if (stealable == 1 && lone && !has_waited) {
            latest = latest.queue ? latest : (struct sighting){queue, taken};
        } else if (stealable > 0 && clf__runq_steal(&thief->queue, queue)) {
            clf__count_one(&thief->steals);
            clf__emit_with(CLF_EVENT_STEAL, thief, NULL,
                           (union clf_event_detail){.victim = victim});
            return true;
        }
    }
    if (lone)
        *lone = latest;
    return false;
}

static bool search(struct clf_worker *worker, int64_t start, int64_t until)
{
    clf_runtime *runtime = worker->runtime;
    if (!worker->searching) {
        if (2 * (CLF_PEEK(runtime->searchers) + 1) > (int)runtime->worker_count)
            return false;
        atomic_fetch_add(&runtime->searchers, 1);
        worker->searching = true;
    }
    struct sighting lone = {0};
    int64_t next_look = start;
    for (int64_t now = start; now < until; now = clf__now()) {
        if (clf__runq_has_work(&worker->queue))
            return true;
        /* Each look takes a cache line from every busy worker. */
        if (now >= next_look) {
            if (CLF_PEEK(worker->poller))
                clf__worker_poll_io(worker, now);
            if (clf__runq_has_work(&worker->queue) || steal(worker, &lone))
                return true;
            next_look = now + LOOK_INTERVAL_NS;
        }
        clf__cpu_relax();
    }
    return false;
}

/* Gives idle memory back: what went unneeded while fibers came and went, and then all of it. */
static void tidy(struct clf_worker *worker, int64_t now)
{
    static _Atomic int64_t decayed_at;
    uint64_t activity = CLF_PEEK(worker->spawned) + CLF_PEEK(worker->ended);
    bool is_quiet = activity == worker->activity_when_tidied;
    if (worker->tidy_at == CLF_NEVER ? is_quiet : now < worker->tidy_at)
        return;
    worker->activity_when_tidied = activity;
    worker->tidy_at = is_quiet ? CLF_NEVER : now + TIDY_INTERVAL_NS;
    if (is_quiet) {
        clf_stack_trim();
        clf__records_drain(&worker->records, 0);
        clf__records_trim();
    } else if (now - CLF_PEEK(decayed_at) >= TIDY_INTERVAL_NS) {
        CLF_POKE(decayed_at, now);
        clf__pool_decay();
    }
}

static void block(struct clf_worker *worker, int64_t until)
{
    struct clf_poller *poller = CLF_PEEK(worker->poller);
    while (!atomic_load(&worker->runtime->finished) && atomic_load(&worker->sleep) == CLF_ASLEEP) {
        if (poller) {
            int64_t left = until == CLF_NEVER ? CLF_NEVER : until - clf__now();
            poller->wait(poller, left > 0 ? left : 0);
            return;
        }
        if (!clf__futex_wait(&worker->sleep, CLF_ASLEEP, until))
            return;
    }
}

static void sleep_until(struct clf_worker *worker, int64_t until)
{
    clf_runtime *runtime = worker->runtime;
    stop_searching(worker);
    atomic_store(&worker->sleep, CLF_ASLEEP);
    atomic_fetch_add(&runtime->sleepers, 1);
    atomic_thread_fence(memory_order_seq_cst); /* the worker's fence */

    bool sees_work = clf__runq_has_work(&worker->queue) || anything_is_stealable(runtime);
    if (!sees_work) {
        /* Also behind the fence, so that of two workers that end the last fibers, one sees both. */
        clf__runtime_finish_if_empty(runtime);
        clf__count_one(&worker->sleeps);
        clf__emit(CLF_EVENT_SLEEP, worker, NULL);
        block(worker, until);
    }
    if (!end_sleep(worker, CLF_AWAKE))
        worker->searching = atomic_exchange(&worker->sleep, CLF_AWAKE) == CLF_WOKEN_TO_SEARCH;
    struct clf_poller *poller = CLF_PEEK(worker->poller);
    if (poller && !sees_work) {
        worker->io_backlog = (int)poller->deliver(poller);
        worker->io_polled_at = clf__now();
    }
    if (sees_work && !clf__runq_has_work(&worker->queue))
        steal(worker, NULL);
}

static int64_t earlier_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Fires those that are due, and returns when the next may be. */
static int64_t serve_timers(struct clf_worker *worker, int64_t now)
{
    if (!CLF_PEEK(worker->timers.count))
        return CLF_NEVER;
    clf__worker_fire_timers(worker, now);
    clf__lock(&worker->timers.lock);
    int64_t next = clf__timers_next(&worker->timers);
    clf__unlock(&worker->timers.lock);
    return next;
}

bool clf__worker_idle(struct clf_worker *worker)
{
    CLF_POKE(worker->is_busy, false);
    while (!atomic_load(&worker->runtime->finished)) {
        int64_t now = clf__now(), next_timer = serve_timers(worker, now);
        CLF_POKE(worker->polled_at, now);
        if (clf__runq_has_work(&worker->queue) ||
            search(worker, now, earlier_of(now + SEARCH_NS, next_timer))) {
            pass_search_on(worker);
            CLF_POKE(worker->is_busy, true);
            return true;
        }
        tidy(worker, now);
        sleep_until(worker, earlier_of(next_timer, worker->tidy_at));
    }
    return false;
}
