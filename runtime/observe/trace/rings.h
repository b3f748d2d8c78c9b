/* The flight recorder's rings: who has which, and how one is written. formats/flight/state.h has
 * the protocol with their readers.
 *
 * Nothing waits for a handler that is running when the recorder is turned off. So a ring's memory
 * is replaced only by its own writer, when that finds that a new session has begun. */
#ifndef CLF_OBSERVE_TRACE_RINGS_H
#define CLF_OBSERVE_TRACE_RINGS_H

#include "observe/trace/clock.h"
#include "observe/trace/places.h"
#include "sched/worker.h"

struct clf_trace_ring {
    struct clf_flight_ring_header header;
    struct clf_fast_clock clock;
    int64_t turn_began_at;      /* 0 between turns */
    int64_t long_turn_ended_at; /* the latest that made a poll late */
    int64_t slept_at;           /* for the first time after a turn */
    int64_t awoke_at;
    uint64_t io_wakes_end; /* `head` just after the latest wake that a poll made */
    int64_t usage_at;      /* when it last recorded one; 0 if the worker has slept since */
    /* At the latest PARK: the fiber that was first in the queue, and the time of the last poll. */
    const void *next_in_queue;
    int64_t polled_at;
    uint64_t last_ended; /* the id of the fiber that ended last */
    bool is_taken;
    struct clf_flight_record spare[128]; /* serves as the ring if there is no memory for one */
    struct clf_place_cache places;
};

extern CLF_HIDDEN struct clf_flight_state clf__flight;

/* Begins a session, in which each ring holds `capacity` records, which is a power of two. */
void clf__rings_begin(size_t capacity);

/* Gives the records' memory back. */
void clf__rings_end(void);

void clf__rings_reset_in_child(void);

/* For the worker's own thread. Returns NULL if there is no memory. */
struct clf_trace_ring *clf__ring_renew(struct clf_worker *worker);

static inline struct clf_trace_ring *clf__ring_of(struct clf_worker *worker)
{
    struct clf_trace_ring *ring = worker->observer_data;
    return CLF_LIKELY(ring && ring->header.session == CLF_PEEK(clf__flight.session))
               ? ring
               : clf__ring_renew(worker);
}

/* The worker has quit. Its events stay until another worker needs the ring. */
void clf__ring_give_up(struct clf_worker *worker);

/* The ring of the threads that are no workers. If it is not NULL, the caller must unlock it. */
struct clf_trace_ring *clf__shared_ring_lock(void);
void clf__shared_ring_unlock(void);

/* The slot for the next record. */
static inline struct clf_flight_record *clf__ring_next(struct clf_trace_ring *ring)
{
    const struct clf_flight_ring_header *header = &ring->header;
    /* Release: a reader that sees any of the new record must see that the old one is given up. */
    atomic_thread_fence(memory_order_release);
    return (struct clf_flight_record *)header->records +
           (CLF_PEEK(header->head) & (header->capacity - 1));
}

static inline void clf__ring_put(struct clf_trace_ring *ring, struct clf_flight_record record)
{
    struct clf_flight_record *slot = clf__ring_next(ring);
    __builtin_prefetch((const void *)((uintptr_t)slot + 8 * sizeof *slot), 1, 0);
    /* Field by field: ThreadSanitizer would see a memcpy, and take it for a race. */
    slot->time = record.time;
    slot->fiber = record.fiber;
    slot->value = record.value;
    slot->place = record.place;
    slot->label = record.label;
    slot->kind = record.kind;
    slot->reason = record.reason;
    slot->detail = record.detail;
    slot->awaited = record.awaited;
    atomic_store_explicit(&ring->header.head, CLF_PEEK(ring->header.head) + 1,
                          memory_order_release);
}

#endif
