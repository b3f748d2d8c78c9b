/* The pools that a program makes. They belong to no runtime. */
#include "sched/wait.h"

#include "base/own_call.h"
#include <stdlib.h>

struct own_pool {
    struct clf_blocking_pool pool;
    struct clf_thread_settings settings;
    _Atomic unsigned calls; /* in progress */
    struct clf_link link;
};

static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static struct clf_list pools;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void lock_pools(void)
{
    clf__own_lock(&pools_lock);
}

static void unlock_pools(void)
{
    pthread_mutex_unlock(&pools_lock);
}

/* The child of a fork has none of the threads or callers, and starts new threads as it needs. */
static void empty_pools_in_child(void)
{
    for (struct clf_link *link = pools.first; link; link = link->next) {
        struct own_pool *own = CLF_CONTAINER(link, struct own_pool, link);
        struct clf_blocking_pool parents = own->pool;
        clf__blocking_pool_init(&own->pool, parents.name, parents.thread_limit, parents.settings);
        own->calls = 0;
    }
    unlock_pools();
}

static void prepare_for_fork(void)
{
    pthread_atfork(lock_pools, unlock_pools, empty_pools_in_child);
}

void clf__own_pools_visit(void (*visit)(const struct clf_blocking_pool *pool, void *context),
                          void *context)
{
    clf__own_once(&once, prepare_for_fork);
    lock_pools();
    for (struct clf_link *link = pools.first; link; link = link->next)
        visit(&CLF_CONTAINER(link, struct own_pool, link)->pool, context);
    unlock_pools();
}

int clf_blocking_pool_create(clf_blocking_pool **pool, const char *name, unsigned threads)
{
    if (!pool)
        return -EINVAL;
    *pool = NULL;
    if (threads == 0)
        return -EINVAL;
    struct own_pool *own = calloc(1, sizeof *own);
    if (!own)
        return -ENOMEM;
    const clf_runtime *runtime = clf_runtime_self();
    if (runtime)
        own->settings = runtime->blocking.starters_settings;
    else
        clf__thread_settings_save(&own->settings);
    clf__blocking_pool_init(&own->pool, name ? name : "clf-pool", threads, &own->settings);
    clf__own_once(&once, prepare_for_fork);
    lock_pools();
    clf__list_append(&pools, &own->link);
    unlock_pools();
    *pool = &own->pool;
    return 0;
}

int clf_blocking_pool_destroy(clf_blocking_pool *pool)
{
    if (!pool)
        return 0;
    struct own_pool *own = CLF_CONTAINER(pool, struct own_pool, pool);
    if (own->calls > 0)
        return -EBUSY;
    lock_pools();
    clf__list_remove(&pools, &own->link);
    unlock_pools();
    clf__blocking_pool_deinit(pool);
    free(own);
    return 0;
}

int clf_blocking_on(clf_blocking_pool *pool, clf_fn *fn, void *arg, void **result,
                    clf_deadline deadline)
{
    if (!pool)
        return clf_blocking(fn, arg, result, deadline);
    struct own_pool *own = CLF_CONTAINER(pool, struct own_pool, pool);
    own->calls++;
    int error = clf__blocking_pool_call(pool, fn, arg, result, deadline);
    own->calls--;
    return error;
}
