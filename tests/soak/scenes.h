/* Scenes, and the fibers that they spawn. A scene runs on a fiber or a plain thread, is never
 * cancelled, and checks its own ledger. */
#ifndef CLF_TEST_SOAK_SCENES_H
#define CLF_TEST_SOAK_SCENES_H

#include "soak/counts.h"
#include "soak/soak.h"
#include "soak/system.h"

typedef void soak_scene(uint64_t *seed);

soak_scene share_a_world, pass_items, gather_a_crowd, nest_a_coroutine, hold_the_worker,
    wait_on_a_held_worker, stream_over_tcp, close_under_waiters, write_and_read_a_file,
    stream_by_intercepted_calls, take_turns_under_pthread_locks, watch_the_counters;

struct job {
    void (*fn)(void *arg, uint64_t *seed);
    void *arg;
    uint64_t seed;
    clf_fiber *fiber;
    bool may_migrate;
    unsigned runs;
};

/* Spawns it with random options, trying until it is not refused. */
void job_start(struct job *job, void (*fn)(void *arg, uint64_t *seed), void *arg, uint64_t *seed);
void job_cancel(struct job *job);
void job_join(struct job *job);

/* One that has passed, one that soon will, or CLF_FOREVER. */
clf_deadline any_deadline(uint64_t *seed);

/* Whether the call timed out or was refused. */
bool must_retry(long result);

void pause_up_to(unsigned microseconds, uint64_t *seed);

#endif
