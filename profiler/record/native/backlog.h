/* The records that have left the rings and wait to be unwound.
 *
 * One thread empties the rings, and another unwinds. A small ring holds a few milliseconds of
 * samples, and the first sample in a large object can take the unwinder far longer than that.
 *
 * Each CPU has its own ring, so a sample can be read before the fork, exec or mapping that came
 * before it. But those were in their rings by the time that the sample was taken. So once every
 * ring has been emptied after some moment, all records up to that moment can be put in order. */
#ifndef CLF_RECORD_NATIVE_BACKLOG_H
#define CLF_RECORD_NATIVE_BACKLOG_H

#include "input/perf/decode/events.h"
#include "record/native/rings.h"

#include <pthread.h>
#include <stdatomic.h>

/* Beyond this, samples are dropped and counted. docs/record.md states it. */
#define CLF_BACKLOG_BYTES_MAX ((size_t)64 << 20)

/* A sample's copy of the stack is trimmed to the part that the kernel filled. */
struct clf_queued_record {
    uint64_t time, arrival;
    size_t size;
    uint8_t bytes[];
};

struct clf_queue {
    struct clf_queued_record **records;
    size_t count;
};

struct clf_backlog {
    /* The draining thread's. */
    struct clf_rings *rings;
    const struct clf_perf_events *events;
    struct clf_queue drained;
    size_t drained_bytes;
    uint64_t arrivals, latest, dropped;

    atomic_size_t bytes;
    pthread_mutex_t lock; /* guards the next four */
    pthread_cond_t changed;
    struct clf_queue published;
    uint64_t horizon; /* no record up to this time is still to come */
    bool has_news, is_closed;

    /* The unwinding thread's. */
    struct clf_queue sorted;
};

void clf_backlog_init(struct clf_backlog *backlog, struct clf_rings *rings,
                      const struct clf_perf_events *events);
void clf_backlog_deinit(struct clf_backlog *backlog);

/* For the draining thread. The first empties the rings. The second does too, and then hands the
 * records over; `is_last` says that the events are disabled. */
void clf_backlog_drain(struct clf_backlog *backlog);
void clf_backlog_publish(struct clf_backlog *backlog, bool is_last);

/* For the unwinding thread: waits for a hand-over, and passes to `take` in order of time each
 * record that can be put in order. Returns false after the last. */
bool clf_backlog_deliver(struct clf_backlog *backlog,
                         void (*take)(void *context, const struct clf_queued_record *record),
                         void *context);

#endif
