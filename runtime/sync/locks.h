/* The locks that know their holder, which a dump reads. */
#ifndef CLF_SYNC_LOCKS_H
#define CLF_SYNC_LOCKS_H

#include "sched/waitq.h"

#define HAS_WAITERS ((uintptr_t)1)

struct mutex {
    /* The holder's task, or 0. While HAS_WAITERS is set, it changes only under the queue's lock. */
    _Atomic uintptr_t word;
    struct clf_waitq queue;
};

struct rwlock {
    struct clf_waitq queue; /* a writer's `data` is its task, and a reader's is NULL */
    struct clf_task *writer;
    size_t readers;
    uint64_t marks; /* names a sole reader to a dump: see clf__reader_mark */
};

#endif
