/* The threads behind clf_blocking. They start as needed, and last as long as their runtime. */
#ifndef CLF_SCHED_BLOCKING_H
#define CLF_SCHED_BLOCKING_H

#include "sched/waitq.h"

#include <pthread.h>

struct clf_blocking_pool {
    struct clf_lock lock;
    struct clf_list callers, idle_threads; /* lists of struct clf_waiter */
    bool stopping;

    pthread_mutex_t threads_lock;
    pthread_t *threads;
    unsigned thread_count, thread_limit;
};

/* Returns 0 or -ENOMEM. */
int clf__blocking_init(struct clf_blocking_pool *pool, unsigned thread_limit);

/* Ends the threads. No call may be in progress. */
void clf__blocking_deinit(struct clf_blocking_pool *pool);

#endif
