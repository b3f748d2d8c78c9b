/* clf_counters_read. Workers keep the cheap counters themselves. The number of parked fibers would
 * cost every switch something, so it is counted here on demand. */
#include "base/clock.h"
#include "base/compiler.h"
#include "sched/wait.h"

#include <clearfiber/observe.h>

#include <string.h>

struct parked_count {
    const clf_runtime *runtime;
    int64_t now;
    uint64_t count, timers;
};

static void count_if_parked(clf_fiber *fiber, void *context)
{
    struct parked_count *parked = context;
    const clf_runtime *runtime = parked->runtime;
    /* The fiber's worker is only compared, never read: another runtime's may be freed at any
     * moment. */
    uintptr_t offset = (uintptr_t)fiber->task.worker - (uintptr_t)runtime->workers;
    if (CLF_PEEK(fiber->task.reason) == CLF_NOT_WAITING ||
        offset >= runtime->worker_count * sizeof *runtime->workers)
        return;
    int64_t due = CLF_PEEK(fiber->timer.due);
    parked->count += due == 0 || due >= parked->now;
    parked->timers += due != 0;
}

static clf_counters count(const clf_runtime *runtime)
{
    clf_counters sums = {.workers = runtime->worker_count};
    const struct clf_worker *end = runtime->workers + runtime->worker_count;
    /* Read the ends first, so that there are never more of them than of spawns. */
    for (const struct clf_worker *worker = runtime->workers; worker < end; worker++)
        sums.ended += worker->ended;
    sums.spawned = runtime->spawned_from_outside;
    for (const struct clf_worker *worker = runtime->workers; worker < end; worker++) {
        sums.spawned += worker->spawned;
        sums.switches += worker->switches;
        sums.steals += worker->steals;
        sums.sleeps += worker->sleeps;
        sums.sleeping_workers += worker->sleep == CLF_ASLEEP;
        sums.running += worker->running && __atomic_load_n(worker->running, __ATOMIC_RELAXED);
    }
    struct parked_count parked = {.runtime = runtime, .now = clf__now()};
    clf__records_visit(count_if_parked, &parked);
    sums.parked = parked.count;
    sums.timers = parked.timers;
    uint64_t live = sums.spawned - sums.ended;
    sums.runnable = live > sums.parked + sums.running ? live - sums.parked - sums.running : 0;
    return sums;
}

int clf_counters_read_sized(clf_runtime *runtime, clf_counters *counters, size_t counters_size)
{
    if (!counters)
        return -EINVAL;
    runtime = runtime ? runtime : clf_runtime_self();
    int error = clf__runtime_enter(&runtime);
    if (error)
        return error;
    clf_counters sums = count(runtime);
    clf__runtimes_unlock();
    memset(counters, 0, counters_size);
    memcpy(counters, &sums, counters_size < sizeof sums ? counters_size : sizeof sums);
    return 0;
}
