/* Workers and their runtime.
 *
 * A worker's own stack is a hub: it resumes a fiber as a coroutine, and the fiber suspends back to
 * it. Going straight from fiber to fiber would save one jump, but through the hub a fiber has left
 * its stack before anyone requeues or frees it, and a coroutine nested in it can park it whole. */
#ifndef CLF_SCHED_WORKER_H
#define CLF_SCHED_WORKER_H

#include "base/clock.h"
#include "base/compiler.h"
#include "sched/blocking.h"
#include "sched/events.h"
#include "sched/park_clock.h"
#include "sched/records.h"
#include "sched/runq.h"

#include <pthread.h>

/* What a fiber passes to its worker as it suspends. On ending it passes NULL. */
#define CLF_YIELDED ((void *)1)
#define CLF_PARKED ((void *)2)

enum clf_sleep_state {
    CLF_AWAKE,
    CLF_ASLEEP,
    CLF_WOKEN_TO_SEARCH,
};

/* How a worker learns of I/O. io/ installs one, so a program without I/O links none. */
struct clf_poller {
    /* Blocks for at most that long, which may be 0 or CLF_NEVER, or until `wake_fd` is written. */
    void (*wait)(struct clf_poller *poller, int64_t nanoseconds);
    /* Wakes the fibers for what `wait` found, and returns how many. */
    unsigned (*deliver)(struct clf_poller *poller);
    void (*destroy)(struct clf_poller *poller);
    int wake_fd;
};

struct clf_worker {
    struct clf_runq queue;

    /* Other threads read these only as they wake it, or count fibers. */
    _Alignas(64) _Atomic uint32_t sleep;
    unsigned index;
    clf_runtime *runtime;
    pthread_t thread;
    /* These two are set as its thread starts, under the lock of clf__runtimes. */
    pid_t tid;
    struct clf_task *const *running;   /* that thread's clf__running */
    struct clf_poller *_Atomic poller; /* once it has one, it sleeps there */
    _Atomic unsigned dealt;            /* fibers that were dealt to it, and have not ended */

    /* Only its own thread writes the rest, the timers apart. */
    _Alignas(64) _Atomic uint64_t switches;
    _Atomic uint64_t next_poll; /* at that many switches; anyone may clear it */
    unsigned poll_interval;     /* in switches */
    unsigned depth;             /* of the fiber that is running, or has just ended */
    unsigned nesting;           /* the same, until that fiber first waits or yields; then 0 */
    bool has_spawned;           /* that fiber has */
    bool searching;
    _Atomic uint64_t spawned, ended, steals, sleeps;
    uint64_t next_id, ids_end;
    struct clf_record_cache records;
    uint64_t fp_control;
    uint64_t random;
    _Atomic bool is_busy; /* a dealer reads these two */
    _Atomic int64_t polled_at;
    struct clf_park_clock park_clock;
    int64_t io_polled_at;
    int io_backlog;  /* switches until the fibers that I/O last woke have had their turn */
    int64_t tidy_at; /* or CLF_NEVER if nothing is left to give back */
    uint64_t activity_when_tidied;
    struct clf_timers timers;
};

struct clf_runtime {
    unsigned worker_count;
    size_t stack_size;
    uint32_t io, io_queue_depth;
    uint32_t forks; /* clf__forks when it started */
    bool owned_by_run;

    _Alignas(64) _Atomic int sleepers, searchers; /* see idle.c */

    /* Threads other than its workers that are still waking one. It cannot be freed under them. */
    _Alignas(64) _Atomic unsigned visitors;
    _Atomic bool draining; /* it finishes as soon as it has no fibers */
    _Atomic bool finished;
    _Atomic uint64_t spawned_from_outside;
    struct clf_link among_running;
    struct clf_waitq stoppers;
    struct clf_blocking_pool blocking;

    struct clf_worker workers[];
};

/* Those that have not finished. None can while the lock is held, nor a worker's thread leave. */
extern CLF_HIDDEN struct clf_list clf__runtimes;
void clf__runtimes_lock(void);
void clf__runtimes_unlock(void);

/* For a worker's own counter, which others may read. */
static inline uint64_t clf__count_one(_Atomic uint64_t *counter)
{
    uint64_t count = CLF_PEEK(*counter) + 1;
    CLF_POKE(*counter, count);
    return count;
}

static inline uint32_t clf__worker_random(struct clf_worker *worker)
{
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(worker->random >> 32);
}

/* Runs fibers on the calling thread until the runtime has finished. */
void clf_worker_run(struct clf_worker *worker);

/* Wakes the fibers whose deadlines have passed. */
void clf__worker_fire_timers(struct clf_worker *worker, int64_t now);

/* Wakes the fibers whose I/O is ready, without waiting. The worker has a poller. */
void clf__worker_poll_io(struct clf_worker *worker, int64_t now);

/* Looks for work, or sleeps until there may be some. False once the runtime has finished. */
bool clf__worker_idle(struct clf_worker *worker);

/* Queues a fiber that only `worker` may run, from another thread. */
void clf__worker_send(struct clf_worker *worker, clf_fiber *fiber);

/* Queues a fiber that any worker may run. */
void clf__worker_offer(struct clf_worker *worker, clf_fiber *fiber, enum clf_offer how);

/* Ends the worker's sleep, if it is asleep. The caller has just made a sequentially consistent
 * store. */
void clf__worker_rouse(struct clf_worker *worker);

/* Ends a draining runtime that has no fibers. */
void clf__runtime_finish_if_empty(clf_runtime *runtime);

/* For a spawn from outside. Finds the only runtime if *runtime is NULL. On success it cannot
 * finish, nor another such spawn begin, until clf__runtimes_unlock. Returns 0, -ESRCH or -ECHILD.
 */
int clf__runtime_enter(clf_runtime **runtime);

/* Spawns clf_run's own fiber. */
int clf__spawn_root(clf_fiber **fiber, clf_fn *fn, void *arg, clf_runtime *runtime,
                    const void *caller);

#endif
