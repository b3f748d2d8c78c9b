/* What the workloads that use the scheduler share. */
#ifndef CLF_TEST_FIBER_WORKLOAD_H
#define CLF_TEST_FIBER_WORKLOAD_H

#include "workload.h"

#include <err.h>
#include <stdatomic.h>

#define ON_FIBER ON_CORO "clf_fiber_main "

/* No chain names what calls clf_run, so making and ending threads count as start-up and exit. */
#define ON_FIRST_WORKER ON_MAIN "* clf_worker_run"
#define ON_WORKER_THREAD "* clf_worker_thread * clf_worker_run"

/* clf_spawn that exits on failure. */
static inline clf_fiber *workload_spawn(clf_fn *fn, void *arg, const clf_spawn_options *options)
{
    clf_fiber *fiber;
    int error = clf_spawn(&fiber, fn, arg, options);
    if (error)
        errx(1, "clf_spawn: %s", clf_strerror(error));
    return fiber;
}

static inline void *workload_do_nothing(void *unused)
{
    return unused;
}

static inline void workload_await_second_worker(void)
{
    clf_spawn_options options = {.flags = CLF_SPAWN_ON_WORKER, .worker = 1};
    clf_join(workload_spawn(workload_do_nothing, NULL, &options), NULL, CLF_FOREVER);
}

static inline void workload_run_on_two_workers(clf_fn *fn)
{
    int error = clf_run(fn, NULL, NULL, &(clf_options){.workers = 2});
    if (error)
        errx(1, "clf_run: %s", clf_strerror(error));
}

#endif
