/* Workers and their runtime. A runtime is a set of worker threads that share their fibers.
 *
 * A worker runs a loop on its own stack, and resumes a fiber as a coroutine. The fiber runs for one
 * *turn*, and then switches to the next fiber or back to the loop, as turn.h explains. So the fiber
 * that comes back to the loop need not be the one that it resumed. */
#ifndef CLF_SCHED_WORKER_H
#define CLF_SCHED_WORKER_H

#include "base/clock.h"
#include "base/compiler.h"
#include "sched/blocking.h"
#include "sched/delays.h"
#include "sched/events.h"
#include "sched/load.h"
#include "sched/meter.h"
#include "sched/pace.h"
#include "sched/park_clock.h"
#include "sched/records.h"
#include "sched/relief.h"
#include "sched/runq.h"
#include "sched/sweep.h"

#include <pthread.h>

/* A fiber passes one of these to its worker to say why its turn is over, or NULL if it has
 * ended. */
#define CLF_YIELDED CLF__YIELDED
#define CLF_PARKED ((void *)2)
#define CLF_MOVED ((void *)3) /* to the worker's `destination` */

enum clf_sleep_state {
    CLF_AWAKE,
    CLF_ASLEEP,
    CLF_WOKEN_TO_SEARCH,
};

/* How a worker learns of I/O. io/ installs one on first use, so that a program without I/O links
 * none of that code. */
struct clf_poller {
    /* Makes system calls that fibers have left to the worker, and returns how many fibers that
     * woke. The worker calls it whenever it polls between turns, and when it has run out of work;
     * then none is left afterwards. */
    unsigned (*submit)(struct clf_poller *poller, bool is_idle);
    /* Blocks until there is I/O, `wake_fd` is written, or the timeout passes. That may be 0 or
     * CLF_NEVER. */
    void (*wait)(struct clf_poller *poller, int64_t nanoseconds);
    /* Wakes the fibers for what `wait` found, and returns how many. */
    unsigned (*deliver)(struct clf_poller *poller);
    /* On the thread of another worker, `here`: wakes the migratable fibers whose I/O is ready. */
    void (*relieve)(struct clf_poller *poller, struct clf_worker *here);
    void (*destroy)(struct clf_poller *poller);
    int wake_fd;
    bool has_more; /* the latest `wait` may have left events for the next */
};

struct clf_worker {
    struct clf_runq queue;

    /* Other threads read this cache line only when they wake the worker, place a fiber or count
     * fibers. */
    _Alignas(64) union {
        _Atomic uint32_t sleep_word; /* the futex; both architectures are little-endian */
        struct {
            _Atomic uint16_t sleep;
            _Atomic uint16_t bell; /* it must not sleep before it has looked at the errand */
        };
    };
    unsigned index;
    clf_runtime *runtime;
    pthread_t thread;
    /* `tid` and `running` are set when its thread starts, under clf__runtimes_lock. */
    pid_t tid;
    struct clf_task *const *running;   /* the address of that thread's clf__running */
    struct clf_poller *_Atomic poller; /* if set, the worker sleeps in it and not on a futex */

    /* Only the worker's own thread writes the rest, except where a field's type says otherwise. */
    _Alignas(64) _Atomic uint64_t switches;
    const clf_fiber *leaving; /* the fiber that switched directly to the running one, or NULL */
    const clf_coro *resumed;  /* the coroutine that the loop last resumed */
    struct clf_park_clock park_clock;
    uint8_t depth;    /* of the fiber that is running or has just ended; see trees.h */
    uint8_t nesting;  /* the same during a fiber's first turn, and otherwise 0 */
    bool has_spawned; /* the fiber in its first turn has spawned a child */
    bool searching;
    bool withholds_yielder; /* during a poll: it will queue a fiber that has just yielded */
    struct clf_pace pace;
    _Atomic uint64_t spawned, ended, steals, sleeps;
    /* The fiber ids that it has reserved and not yet used. */
    uint64_t next_id, ids_end;
    void *observer_data; /* the scheduler never touches it */
    struct clf_record_cache records;
    const struct clf_routes *fiber_routes; /* see clf__coro_fiber_routes */
    unsigned size_class;                   /* of a default stack */
    uint64_t fp_control;
    uint64_t random;
    clf_fiber *last_to_park;        /* a pinned fiber, if its park was the latest turn's end */
    struct clf_worker *destination; /* of the fiber that is moving */
    struct clf_relief relief;
    int64_t io_polled_at;
    int64_t io_drained_at; /* for observers: the latest of those polls that left no event behind */
    uint64_t io_backlog_ends; /* `switches` when all the fibers that I/O has woken will have run */
    clf_coro loop;            /* see clf__loop_as_coro */
    struct clf_sweep sweep;
    _Atomic uint64_t relabels; /* changes of label, which tells a watcher that it missed none */
    struct clf_meter meter;
    struct clf_delays delays;

    /* Threads that wake its fibers use this cache line, which its own thread seldom touches. */
    _Alignas(64) struct clf_remote_meter remote_meter;
    _Atomic unsigned delay_shift; /* see delays.h */

    /* Other workers read these, to relieve this one or to even the load. */
    _Alignas(64) _Atomic bool is_busy;
    _Atomic int64_t polled_at;
    _Atomic unsigned migratable_io_waits; /* each fiber takes its own off, wherever it wakes */
    struct clf_load load;

    struct clf_timers timers, migratable_timers;
};

struct clf_runtime {
    unsigned worker_count;
    size_t stack_size;
    uint32_t io, io_queue_depth;
    uint32_t forks; /* the value of clf__forks when it started */
    /* It was started by clf_run, whose calling thread serves as worker 0. */
    bool owned_by_run;
    uint32_t serial; /* how many runtimes the process had started before it */
    char name[CLF_RUNTIME_NAME_MAX + 1];

    _Alignas(64) _Atomic int sleepers, searchers; /* see idle.c */

    /* See relief.h. */
    _Alignas(64) _Atomic bool has_had_wards, has_sentry;
    _Atomic int64_t sentry_needed_at, relieved_at;

    /* How many threads other than its own workers are in the middle of waking one of its fibers.
     * The runtime must not be freed until they are done. */
    _Alignas(64) _Atomic unsigned outside_wakers;
    _Atomic bool draining; /* it finishes as soon as it has no fibers */
    _Atomic bool finished;
    _Atomic uint64_t spawned_from_outside;
    struct clf_link among_running;
    /* Callers of clf_runtime_stop that are waiting for it to finish. */
    struct clf_waitq stoppers;
    struct clf_blocking_pools blocking;

    struct clf_worker workers[];
};

/* The runtimes that have not finished. While the lock is held, no runtime can finish and no
 * worker's thread can exit. */
extern CLF_HIDDEN struct clf_list clf__runtimes;
void clf__runtimes_lock(void);
void clf__runtimes_unlock(void);

/* Increments a counter that only the calling worker writes, and so needs no atomic addition. */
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

/* Wakes the fibers whose deadlines have passed. `here` is the calling worker. */
void clf__worker_fire_timers(struct clf_worker *here, struct clf_timers *timers, int64_t now);

/* Has the calling worker poll as soon as the turn in progress ends. */
static inline void clf__worker_poll_soon(struct clf_worker *worker)
{
    worker->pace.period = 0;
    clf__pace_stop_soon(&worker->pace);
}

/* Counts fibers that pass from `other` to the calling worker; or, if negative, the other way. */
static inline void clf__worker_gain(struct clf_worker *here, struct clf_worker *other,
                                    int64_t fibers)
{
    if (here != other) {
        clf__add_own(&here->meter.gained, fibers);
        clf__add_remote(&other->remote_meter.gained, -fibers);
    }
}

static inline void clf__worker_note_steal(struct clf_worker *thief, struct clf_worker *victim,
                                          uint32_t fibers)
{
    clf__worker_gain(thief, victim, fibers);
    clf__count_one(&thief->steals);
    clf__emit_with(CLF_EVENT_STEAL, thief, NULL, (union clf_event_detail){.victim = victim});
}

/* Notes that the poller has just queued that many fibers. */
static inline void clf__worker_add_io_backlog(struct clf_worker *worker, unsigned woken)
{
    uint64_t switches = CLF_PEEK(worker->switches);
    worker->io_backlog_ends =
        (worker->io_backlog_ends > switches ? worker->io_backlog_ends : switches) + woken;
}

/* Notes that the poller has just delivered what it found at `now`. */
static inline void clf__worker_note_io_poll(struct clf_worker *worker,
                                            const struct clf_poller *poller, int64_t now)
{
    worker->io_polled_at = now;
    if (!poller->has_more)
        worker->io_drained_at = now;
}

/* Calls the poller's `submit`, if the worker has a poller. */
static inline void clf__worker_submit_io(struct clf_worker *worker, bool is_idle)
{
    struct clf_poller *poller = CLF_PEEK(worker->poller);
    if (poller)
        clf__worker_add_io_backlog(worker, poller->submit(poller, is_idle));
}

/* Wakes the fibers whose I/O is ready, without waiting. The worker must have a poller. */
void clf__worker_poll_io(struct clf_worker *worker, int64_t now);

/* Looks for work, or sleeps until there may be some. False once the runtime has finished. */
bool clf__worker_idle(struct clf_worker *worker);

/* For a worker that is about to run fibers, after its start or after being idle. */
void clf__worker_become_busy(struct clf_worker *worker);

/* Queues a fiber that only `worker` may run, from another thread. */
void clf__worker_send(struct clf_worker *worker, clf_fiber *fiber);

/* The same for a fiber that has belonged to the calling worker until now. */
static inline void clf__worker_hand_over(struct clf_worker *here, struct clf_worker *there,
                                         clf_fiber *fiber)
{
    fiber->queued_on = there->queue.number;
    clf__worker_gain(here, there, -1);
    clf__worker_send(there, fiber);
}

/* Queues a fiber that any worker may run. */
void clf__worker_offer(struct clf_worker *worker, clf_fiber *fiber, enum clf_offer how);

/* Wakes the worker if it is asleep. The caller must have published the reason with a sequentially
 * consistent store, or the worker could go to sleep without seeing it. */
void clf__worker_wake(struct clf_worker *worker);

/* Wakes a sleeping worker to look for work, unless some worker is looking already. */
void clf__wake_a_searcher(struct clf_worker *nearest);

/* Finishes the runtime if it is draining and has no fibers left. */
void clf__runtime_finish_if_empty(clf_runtime *runtime);

/* Locks a runtime for use by a thread that is not one of its workers. If *runtime is NULL, it picks
 * the only runtime there is. On success the caller holds clf__runtimes_lock, so the runtime cannot
 * finish until the caller unlocks. Returns 0, -ESRCH or -ECHILD. */
int clf__runtime_enter(clf_runtime **runtime);

/* Spawns the fiber that runs clf_run's function. */
int clf__spawn_root(clf_fiber **fiber, clf_fn *fn, void *arg, clf_runtime *runtime,
                    const void *caller);

#endif
