/* clf_counters_read and its kin. They add up what workers and pools keep: see sched/meter.h. */
#include "observe/counters.h"

#include "base/options.h"

enum {
    TIMERS_VISITED_MAX = 1024 /* bounds how long a wheel's lock is held */
};

/* A timer stays in its wheel after its wait has ended, and a held worker's timers do not fire. To
 * count either would slow every wait, so the first timers are looked at instead. */
struct timer_count {
    int64_t now;
    int64_t in_use, overdue;
};

static void look_at_timer(const struct clf_timer *timer, void *context)
{
    struct timer_count *count = context;
    const clf_fiber *fiber = (const void *)((const char *)timer - offsetof(clf_fiber, timer));
    int64_t due = CLF_PEEK(timer->due);
    if (due == 0 || !(CLF_PEEK(fiber->task.state) & CLF_ARMED))
        count->in_use--;
    else if (due < count->now)
        count->overdue++;
}

static void count_timers(struct clf_timers *timers, struct timer_count *count)
{
    if (!CLF_PEEK(timers->count))
        return;
    clf__lock(&timers->lock);
    count->in_use += (int64_t)CLF_PEEK(timers->count);
    clf__timers_visit_first(timers, TIMERS_VISITED_MAX, look_at_timer, count);
    clf__unlock(&timers->lock);
}

static void count_fibers(struct clf_worker *worker, int64_t now, clf_counters *counters)
{
    const struct clf_meter *own = &worker->meter;
    const struct clf_remote_meter *remote = &worker->remote_meter;
    int64_t parked = clf__meter_parked(own, remote);
    counters->ended = worker->ended;
    counters->spawned = worker->spawned + remote->spawned_from_outside;
    int64_t fibers = (int64_t)(counters->spawned - counters->ended) + own->gained + remote->gained;
    counters->running = worker->running && __atomic_load_n(worker->running, __ATOMIC_RELAXED);

    struct timer_count timers = {.now = now};
    count_timers(&worker->timers, &timers);
    count_timers(&worker->migratable_timers, &timers);
    counters->timers = (uint64_t)clf__min(timers.in_use, parked);
    parked = clf__max(parked - timers.overdue, 0);
    counters->parked = (uint64_t)parked;
    counters->runnable = (uint64_t)clf__max(fibers - parked - (int64_t)counters->running, 0);
}

void clf__count_worker(struct clf_worker *worker, clf_counters *counters)
{
    int64_t now = clf__now();
    *counters = (clf_counters){
        .switches = worker->switches,
        .steals = worker->steals,
        .sleeps = worker->sleeps,
        .workers = 1,
        .sleeping_workers = worker->sleep == CLF_ASLEEP,
        .held_ns = worker->is_busy ? (uint64_t)clf__max(now - worker->polled_at, 0) : 0,
        .busy_ns = (uint64_t)clf__meter_busy_time(&worker->meter, now),
        .delay_sum_us = worker->delays.sum,
        .delay_samples = worker->delays.samples,
    };
    for (unsigned i = 0; i < CLF_DELAY_BUCKETS; i++)
        counters->delays[i] = worker->delays.buckets[i];
    count_fibers(worker, now, counters);
}

static void add_worker(clf_counters *sums, const clf_counters *worker)
{
    sums->switches += worker->switches;
    sums->steals += worker->steals;
    sums->sleeps += worker->sleeps;
    sums->workers++;
    sums->sleeping_workers += worker->sleeping_workers;
    sums->running += worker->running;
    sums->parked += worker->parked;
    sums->timers += worker->timers;
    sums->held_ns = worker->held_ns > sums->held_ns ? worker->held_ns : sums->held_ns;
    sums->busy_ns += worker->busy_ns;
    for (unsigned i = 0; i < CLF_DELAY_BUCKETS; i++)
        sums->delays[i] += worker->delays[i];
    sums->delay_sum_us += worker->delay_sum_us;
    sums->delay_samples += worker->delay_samples;
}

static void count_runtime(clf_runtime *runtime, clf_counters *sums)
{
    *sums = (clf_counters){0};
    /* Read the ends first, so that there are never more of them than of spawns. */
    for (unsigned i = 0; i < runtime->worker_count; i++)
        sums->ended += runtime->workers[i].ended;
    for (unsigned i = 0; i < runtime->worker_count; i++) {
        clf_counters worker;
        clf__count_worker(&runtime->workers[i], &worker);
        add_worker(sums, &worker);
        sums->spawned += worker.spawned;
    }
    int64_t runnable = (int64_t)(sums->spawned - sums->ended - sums->parked - sums->running);
    sums->runnable = (uint64_t)clf__max(runnable, 0);
    const struct clf_blocking_pool *pools = runtime->blocking.of;
    clf_pool_counters_read(&pools[CLF_POOL_PROGRAM], &sums->blocking_pool);
    clf_pool_counters_read(&pools[CLF_POOL_FILES], &sums->file_pool);
    clf_pool_counters_read(&pools[CLF_POOL_RESOLVER], &sums->resolver_pool);
    clf_pool_counters_read(&pools[CLF_POOL_LINGER], &sums->linger_pool);
}

/* `worker` is NULL for the whole runtime. */
static int read_counters(clf_runtime *runtime, const unsigned *worker, clf_counters *counters,
                         size_t counters_size)
{
    if (!counters)
        return -EINVAL;
    runtime = runtime ? runtime : clf_runtime_self();
    int error = clf__runtime_enter(&runtime);
    if (error)
        return error;
    clf_counters ours;
    if (!worker)
        count_runtime(runtime, &ours);
    else if (*worker < runtime->worker_count)
        clf__count_worker(&runtime->workers[*worker], &ours);
    else
        error = -EINVAL;
    clf__runtimes_unlock();
    if (!error)
        clf__result_write(counters, counters_size, &ours, sizeof ours);
    return error;
}

int clf_counters_read_sized(clf_runtime *runtime, clf_counters *counters, size_t counters_size)
{
    return read_counters(runtime, NULL, counters, counters_size);
}

int clf_worker_counters_read_sized(clf_runtime *runtime, unsigned worker, clf_counters *counters,
                                   size_t counters_size)
{
    return read_counters(runtime, &worker, counters, counters_size);
}

int clf_pool_counters_read(const clf_blocking_pool *pool, clf_pool_counters *counters)
{
    if (!pool || !counters)
        return -EINVAL;
    *counters = (clf_pool_counters){pool->started, pool->running, pool->waiting, pool->thread_count,
                                    pool->thread_limit};
    return 0;
}
