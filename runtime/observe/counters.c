/* clf_counters_read and its kin. They add up what workers and pools keep: see sched/meter.h. */
#include "observe/counters.h"

#include "base/options.h"

/* The fiber of an overdue timer may have been woken by something else, and is then not parked. */
static void count_if_parked(const struct clf_timer *timer, void *count)
{
    const clf_fiber *fiber = (const void *)((const char *)timer - offsetof(clf_fiber, timer));
    *(int64_t *)count += CLF_PEEK(fiber->task.state) & CLF_ARMED;
}

/* The fibers that are still parked only because their worker has yet to fire their timers. */
static int64_t count_overdue(struct clf_timers *timers, int64_t now)
{
    int64_t count = 0;
    if (!CLF_PEEK(timers->enabled))
        return 0;
    clf__lock(&timers->lock);
    clf__timers_visit_overdue(timers, now, count_if_parked, &count);
    clf__unlock(&timers->lock);
    return count;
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

    counters->timers = worker->timers.enabled + worker->migratable_timers.enabled;
    parked -= count_overdue(&worker->timers, now) + count_overdue(&worker->migratable_timers, now);
    parked = clf__max(parked, 0);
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
