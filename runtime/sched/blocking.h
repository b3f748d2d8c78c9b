/* Pools of threads for calls that block. Each has a queue of its own, so that a call waits only
 * behind others of its kind. Threads start as needed, and last as long as their pool. */
#ifndef CLF_SCHED_BLOCKING_H
#define CLF_SCHED_BLOCKING_H

#include "base/thread_settings.h"
#include "sched/waitq.h"

#include <clearfiber/runtime.h>

#include <pthread.h>

struct clf_blocking_pool {
    struct clf_lock lock;
    struct clf_list callers, idle_threads; /* lists of struct clf_waiter */
    bool stopping;
    _Atomic uint64_t waiting, running, started; /* calls; only for counters */

    pthread_mutex_t threads_lock;
    struct clf_list threads;
    _Atomic unsigned thread_count;
    unsigned thread_limit;
    const struct clf_thread_settings *settings; /* that its threads take on */
    char name[16];                              /* of its threads */
};

enum clf_pool_kind {
    CLF_POOL_PROGRAM, /* clf_blocking */
    CLF_POOL_FILES,
    CLF_POOL_RESOLVER,
    CLF_POOL_LINGER, /* closes that wait for a socket's peer */
    CLF_POOL_KINDS
};

/* A runtime's. */
struct clf_blocking_pools {
    struct clf_blocking_pool of[CLF_POOL_KINDS];
    struct clf_thread_settings starters_settings;
};

/* The thread that starts the runtime calls this. */
void clf__blocking_init(struct clf_blocking_pools *pools, const clf_options *options);

/* Ends the threads. No call may be in progress. */
void clf__blocking_deinit(struct clf_blocking_pools *pools);

/* As clf_blocking, on that pool of the calling fiber's runtime. */
int clf__blocking_call(enum clf_pool_kind kind, clf_fn *fn, void *arg, void **result,
                       clf_deadline deadline);

/* Calls `visit` for each pool that the program has made. None is made or destroyed meanwhile. */
void clf__own_pools_visit(void (*visit)(const struct clf_blocking_pool *pool, void *context),
                          void *context);

/* For own_pool.c. */
void clf__blocking_pool_init(struct clf_blocking_pool *pool, const char *name,
                             unsigned thread_limit, const struct clf_thread_settings *settings);
void clf__blocking_pool_deinit(struct clf_blocking_pool *pool);
int clf__blocking_pool_call(struct clf_blocking_pool *pool, clf_fn *fn, void *arg, void **result,
                            clf_deadline deadline);

#endif
