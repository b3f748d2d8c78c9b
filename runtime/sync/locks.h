/* The structs of the locks that record their holder. They are in a header because dumps read
 * them. */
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
    struct clf_waitq queue; /* a waiting writer's `data` is its task; a reader's is NULL */
    struct clf_task *writer;
    size_t readers;
    uint64_t marks; /* the sum of each reader's clf__reader_mark: a dump can name a sole reader */
};

#endif
