/* Relief: a held worker holds only what is pinned to it.
 *
 * A worker is *held* if it is busy, and has not polled for CLF_HELD_NS. Its *wards* are what nobody
 * else would otherwise attend to: fibers dealt to it, and the timers and I/O of migratable fibers
 * that parked on it. Another worker then fires those timers, polls for that I/O, and *rescues* the
 * fibers in its queue that are not bound to it.
 *
 * Busy workers look for held ones when they poll. If some worker with wards is busy, one idle
 * worker is the *sentry*, which wakes every CLF_HELD_NS to look. The need for a sentry is announced
 * just as stealable work is: see idle.c. */
#ifndef CLF_SCHED_RELIEF_H
#define CLF_SCHED_RELIEF_H

#include "base/clock.h"

#include <clearfiber/runtime.h>

#define CLF_HELD_NS CLF_MILLISECOND

struct clf_worker;

/* A worker's part in relieving another. */
struct clf_relief {
    struct clf_worker *held; /* whose queue it is emptying, or NULL */
    uint64_t next_rescue;    /* by its own count of switches */
};

bool clf__worker_is_held(const struct clf_worker *worker, int64_t now);

/* Relieves every held worker, unless some worker has just done so. */
void clf__relieve_others(struct clf_worker *worker, int64_t now);

/* Takes the next fiber or tree from `relief.held`, to run at once. One at a time, so that none is
 * passed to and fro between workers that are both often held. */
void clf__rescue_next(struct clf_worker *worker, int64_t now);

/* Whether there should be a sentry. The caller has fenced, as idle.c describes. */
bool clf__needs_sentry(clf_runtime *runtime, int64_t now);

/* To be called once a worker has been given a ward. */
void clf__worker_announce_ward(struct clf_worker *worker);

#endif
