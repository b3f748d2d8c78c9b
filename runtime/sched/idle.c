/* What a worker does when it has no work, and how it is told of new work. tests/runtime/sched/model
 * checks this protocol.
 *
 * An idle worker first *searches*: for a few microseconds it watches its inbox and tries to steal.
 * Then it sleeps. No wake-up may be lost, so a producer of work and an idle worker mirror each
 * other:
 *
 *     the producer                      the idle worker
 *     queues the fiber                  stops counting as a searcher, and marks itself asleep
 *     fence                             fence
 *     checks for sleepers               checks the queues again
 *
 * With both fences, at least one of them sees the other. A producer of stealable work wakes nobody
 * while some worker is searching, which keeps a stream of spawns free of system calls. In return, a
 * searcher that finds work checks the queues again too, and wakes another worker if any work is
 * left.
 *
 * The need for a sentry (see relief.h) is like stealable work. Whoever causes it is a producer, and
 * so is a worker that goes back to running fibers, since it may have wards or have been the sentry.
 *
 * `searchers` may briefly be too low, which costs a needless wake-up, but it is never too high. */
#include "base/clock.h"
#include "base/compiler.h"
#include "base/futex.h"
#include "base/message.h"
#include "formats/idle_section.h"
#include "sched/errand.h"
#include "sched/worker.h"

#include <sys/syscall.h>
#include <unistd.h>

#define SEARCH_NS (30 * CLF_MICROSECOND)
#define STEAL_INTERVAL_NS (2 * CLF_MICROSECOND)

/* Marks a sleeping worker awake. If several threads try at once, the worker itself included, it
 * returns true for exactly one. */
static bool end_sleep(struct clf_worker *worker, enum clf_sleep_state next)
{
    uint16_t asleep = CLF_ASLEEP;
    /* Sequentially consistent: for a producer that pushed to the inbox, this load serves as both
     * the fence and the check for a sleeper. */
    if (atomic_load(&worker->sleep) != CLF_ASLEEP ||
        !atomic_compare_exchange_strong(&worker->sleep, &asleep, (uint16_t)next))
        return false;
    atomic_fetch_sub(&worker->runtime->sleepers, 1);
    return true;
}

/* Gets the worker out of the kernel. The caller's end_sleep has made the worker's poller
 * visible. */
static void interrupt(struct clf_worker *worker)
{
    const struct clf_poller *poller = CLF_PEEK(worker->poller);
    if (!poller)
        clf__futex_wake(&worker->sleep_word);
    else if (syscall(SYS_write, poller->wake_fd, &(uint64_t){1}, sizeof(uint64_t)) < 0)
        clf__fatal("a worker cannot be woken. Did the program close the library's descriptor %d?",
                   poller->wake_fd);
}

void clf__worker_wake(struct clf_worker *worker)
{
    if (end_sleep(worker, CLF_AWAKE))
        interrupt(worker);
}

void clf__worker_send(struct clf_worker *worker, clf_fiber *fiber)
{
    clf__runq_send(&worker->queue, fiber);
    clf__worker_wake(worker);
}

static struct clf_worker *worker_after(const struct clf_worker *worker, uint64_t steps)
{
    return &worker->runtime->workers[(worker->index + steps) % worker->runtime->worker_count];
}

void clf__wake_a_searcher(struct clf_worker *nearest)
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
    /* The producer's fence. It is needed only if the queue was empty. Otherwise the producer of the
     * fiber that is already there has fenced, and no worker can go to sleep past this queue without
     * a searcher having been woken for it. */
    if (was_empty)
        atomic_thread_fence(memory_order_seq_cst);
    clf__wake_a_searcher(worker);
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

/* Called before the worker goes back to running fibers. Producers may have woken nobody because it
 * was searching, so it wakes another searcher if stealable work remains. */
void clf__worker_become_busy(struct clf_worker *worker)
{
    clf_runtime *runtime = worker->runtime;
    stop_searching(worker);
    int64_t now = clf__now();
    clf__meter_begin_work(&worker->meter, now);
    clf__delays_review(worker, now);
    CLF_POKE(worker->polled_at, now);
    /* Release: whoever sees it busy does not take the time that it slept for a long turn. */
    atomic_store_explicit(&worker->is_busy, true, memory_order_release);
    if (runtime->worker_count == 1)
        return;
    atomic_thread_fence(memory_order_seq_cst); /* the idle worker's fence */
    if (anything_is_stealable(runtime) ||
        (clf__needs_sentry(runtime, now) && !CLF_PEEK(runtime->has_sentry)))
        clf__wake_a_searcher(worker);
}

/* A queue in which a thief saw just one stealable fiber. Its owner is probably about to run that
 * fiber, as between a spawn and its join, and moving it would only cost time. So it is stolen only
 * if it is still there at the next attempt. */
struct sighting {
    const struct clf_runq *queue;
    uint32_t taken;
};

/* Tries each other worker once, starting at random. If `lone` is NULL, even a lone fiber is taken
 * at once. */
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
        } else if (stealable > 0) {
            uint32_t stolen = clf__runq_steal(&thief->queue, queue);
            if (stolen == 0)
                continue;
            clf__worker_note_steal(thief, victim, stolen);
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
    int64_t next_attempt = start;
    for (int64_t now = start; now < until; now = clf__now()) {
        if (clf__runq_has_work(&worker->queue))
            return true;
        /* Each attempt pulls a cache line away from every busy worker, so they are spaced out. */
        if (now >= next_attempt) {
            if (CLF_PEEK(worker->poller))
                clf__worker_poll_io(worker, now);
            if (clf__runq_has_work(&worker->queue) || steal(worker, &lone))
                return true;
            next_attempt = now + STEAL_INTERVAL_NS;
        }
        clf__cpu_relax();
    }
    return false;
}

static void block(struct clf_worker *worker, int64_t until)
{
    struct clf_poller *poller = CLF_PEEK(worker->poller);
    while (!atomic_load(&worker->runtime->finished) && atomic_load(&worker->sleep) == CLF_ASLEEP &&
           !atomic_load(&worker->bell)) {
        if (poller) {
            int64_t left = until == CLF_NEVER ? CLF_NEVER : until - clf__now();
            poller->wait(poller, left > 0 ? left : 0);
            return;
        }
        if (!clf__futex_wait(&worker->sleep_word, CLF_ASLEEP, until))
            return;
    }
}

/* Returns whether it slept as the sentry. */
static bool sleep_until(struct clf_worker *worker, int64_t now, int64_t until)
{
    clf_runtime *runtime = worker->runtime;
    stop_searching(worker);
    atomic_store(&worker->sleep, CLF_ASLEEP);
    atomic_fetch_add(&runtime->sleepers, 1);
    atomic_thread_fence(memory_order_seq_cst); /* the idle worker's fence */

    bool sees_work = clf__runq_has_work(&worker->queue) || anything_is_stealable(runtime);
    bool is_sentry = false;
    if (!sees_work) {
        /* This too needs the fence: if two workers end the last two fibers, one must see both
         * ends. */
        clf__runtime_finish_if_empty(runtime);
        clf__count_one(&worker->sleeps);
        clf__emit(CLF_EVENT_SLEEP, worker, NULL);
        is_sentry = clf__needs_sentry(runtime, now) && !CLF_PEEK(runtime->has_sentry) &&
                    !atomic_exchange(&runtime->has_sentry, true);
        block(worker, is_sentry ? clf__min(until, now + CLF_HELD_NS) : until);
        if (is_sentry)
            runtime->has_sentry = false;
        clf__emit(CLF_EVENT_AWAKE, worker, NULL);
    }
    if (!end_sleep(worker, CLF_AWAKE))
        worker->searching = atomic_exchange(&worker->sleep, CLF_AWAKE) == CLF_WOKEN_TO_SEARCH;
    struct clf_poller *poller = CLF_PEEK(worker->poller);
    if (poller && !sees_work) {
        clf__worker_add_io_backlog(worker, poller->deliver(poller));
        clf__worker_note_io_poll(worker, poller, clf__now());
    }
    if (sees_work && !clf__runq_has_work(&worker->queue))
        steal(worker, NULL);
    return is_sentry;
}

/* Returns the earliest time at which another of its timers may be due. */
static int64_t fire_due_timers(struct clf_worker *worker, struct clf_timers *timers, int64_t now)
{
    if (!CLF_PEEK(timers->count))
        return CLF_NEVER;
    clf__worker_fire_timers(worker, timers, now);
    clf__lock(&timers->lock);
    int64_t next = clf__timers_next(timers);
    clf__unlock(&timers->lock);
    return next;
}

__attribute__((section(CLF_IDLE_SECTION), noinline)) bool
clf__worker_idle(struct clf_worker *worker)
{
    bool has_peers = worker->runtime->worker_count > 1, was_sentry = false;
    clf__worker_submit_io(worker, true);
    int64_t now = clf__now();
    if (has_peers)
        clf__load_sample(worker, now, worker->last_to_park, false);
    worker->last_to_park = NULL;
    clf__meter_end_work(&worker->meter, now);
    CLF_POKE(worker->is_busy, false);
    for (; !atomic_load(&worker->runtime->finished); now = clf__now()) {
        now = clf__errand_while_idle(worker, now);
        int64_t next_timer = fire_due_timers(worker, &worker->timers, now);
        next_timer = clf__min(next_timer, fire_due_timers(worker, &worker->migratable_timers, now));
        CLF_POKE(worker->polled_at, now);
        if (has_peers)
            clf__relieve_others(worker, now);
        if (worker->relief.held && !clf__runq_has_work(&worker->queue))
            clf__rescue_next(worker, now);
        /* A sentry wakes often, and seldom to any work. */
        bool searches = !was_sentry || worker->searching;
        if (clf__runq_has_work(&worker->queue) ||
            (searches && search(worker, now, clf__min(now + SEARCH_NS, next_timer)))) {
            clf__worker_become_busy(worker);
            return true;
        }
        next_timer = clf__min(next_timer, clf__errand.due);
        was_sentry =
            sleep_until(worker, now, clf__min(next_timer, clf__sweep_while_idle(worker, now)));
    }
    return false;
}
