/* What a worker keeps so that counters need not visit fibers: how many fibers it has, how many of
 * them are parked, and how long it has been busy.
 *
 * A fiber *belongs* to the worker on which it is queued, running or parked. Most belong to their
 * spawner's worker until they end, and the counts of spawns and ends cover those. Only a fiber that
 * changes workers is counted here. The runnable fibers are those that are neither running nor
 * parked, so a yield counts nothing. */
#ifndef CLF_SCHED_METER_H
#define CLF_SCHED_METER_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

#define CLF_PARKED_BITS 30
#define CLF_COUNTDOWN_STEP (INT64_C(1) << CLF_PARKED_BITS)

/* Each count has a part that the worker's own thread writes, without an atomic addition, and a part
 * that other threads write. Only the sum of the two means anything. */
struct clf_meter {
    /* Its low CLF_PARKED_BITS count parked fibers, and wrap. The rest count down to the next fiber
     * to be timed (see delays.h), so that a wake does both with one subtraction. It is not atomic,
     * since compilers then change it with one instruction and not three, which a wait would feel.
     */
    int64_t waits;
    _Atomic int64_t gained; /* arrivals less departures */

    /* One word, so that a reader needs no lock. While the worker is idle, it is twice its busy
     * time. While it is busy, it is twice (its busy time less the clock), plus 1. */
    _Atomic int64_t busy;
    int64_t busy_reported; /* the most that a reader has been told; under clf__runtimes_lock */
};

/* The parts that other threads write. */
struct clf_remote_meter {
    _Atomic int64_t parked, gained;
    uint64_t spawned_from_outside; /* onto this worker; under clf__runtimes_lock */
};

static inline void clf__add_own(_Atomic int64_t *count, int64_t change)
{
    CLF_POKE(*count, CLF_PEEK(*count) + change);
}

/* Returns the count from before. Relaxed: these counts order nothing. */
static inline int64_t clf__add_remote(_Atomic int64_t *count, int64_t change)
{
    return atomic_fetch_add_explicit(count, change, memory_order_relaxed);
}

/* For a spawn or a wake by the worker's own thread. `unparked` is 1 if the fiber was parked on this
 * worker, and otherwise 0. Returns whether the countdown has run out. */
static inline bool clf__meter_count_down(struct clf_meter *meter, int64_t unparked)
{
    return CLF_UNLIKELY((meter->waits -= CLF_COUNTDOWN_STEP + unparked) < 0);
}

/* It will run out at step number `steps`, counting from 1. */
static inline void clf__meter_set_countdown(struct clf_meter *meter, uint64_t steps)
{
    meter->waits =
        ((int64_t)steps - 1) * CLF_COUNTDOWN_STEP + (meter->waits & (CLF_COUNTDOWN_STEP - 1));
}

/* Parks are read before other threads' wakes, so that too many never seem parked. A wake may come
 * just before its park, which makes the sum negative. */
static inline __attribute__((no_sanitize("thread"))) int64_t
clf__meter_parked(const struct clf_meter *own, const struct clf_remote_meter *remote)
{
    int64_t waits = *(const volatile int64_t *)&own->waits;
    atomic_thread_fence(memory_order_acquire);
    int64_t parked = (waits + remote->parked) & (CLF_COUNTDOWN_STEP - 1);
    return parked < CLF_COUNTDOWN_STEP / 2 ? parked : 0;
}

/* Calls to these two alternate, and this one comes first. */
static inline void clf__meter_begin_work(struct clf_meter *meter, int64_t now)
{
    clf__add_own(&meter->busy, 1 - 2 * now);
}

static inline void clf__meter_end_work(struct clf_meter *meter, int64_t now)
{
    clf__add_own(&meter->busy, 2 * now - 1);
}

/* The time that the worker has been busy, until a `now` that was read before this call. The caller
 * holds clf__runtimes_lock. A worker reads the clock a moment before it publishes that it is idle,
 * so a reader may count a little too much. The result then stands still, and does not go back. */
static inline int64_t clf__meter_busy_time(struct clf_meter *meter, int64_t now)
{
    int64_t word = CLF_PEEK(meter->busy), time = word % 2 ? (word - 1) / 2 + now : word / 2;
    if (time > meter->busy_reported)
        meter->busy_reported = time;
    return meter->busy_reported;
}

#endif
