/* A flight's events, arranged as what each fiber and each worker did from moment to moment. */
#ifndef CLF_TRACE_HISTORY_H
#define CLF_TRACE_HISTORY_H

#include "formats/census/address_map.h"
#include "trace/flight.h"

#define CLF_TRACE_MILLISECOND INT64_C(1000000)

enum clf_span_state {
    CLF_SPAN_RUNNING,
    /* It could run. After a timer or I/O this begins when that was due, not when it was noticed. */
    CLF_SPAN_QUEUED,
    CLF_SPAN_PARKED,
    CLF_SPAN_UNSEEN, /* events are missing, or the flight ends */
    CLF_SPAN_ENDED,
};

/* Part of a fiber's life, which lasts until the next span starts. LABEL and INPUT split a turn. */
struct clf_span {
    int64_t start;
    const struct clf_flight_event *event; /* that began it; the WAKE, if the PARK is missing */
    uint32_t worker; /* the ring of the worker that ran it, or ran it next; or CLF_NO_INDEX */
    uint8_t state;
    bool may_start_later; /* of one that is queued: its I/O came at some time in a long turn */
};

struct clf_life {
    uint64_t id;
    uint32_t entry;         /* the place of its function */
    uint32_t span_count;    /* without the last, which is UNSEEN or ENDED and has no length */
    struct clf_span *spans; /* by time */
};

struct clf_turn {
    int64_t start, end;
    int64_t busy_before; /* the length of the worker's earlier turns */
    uint32_t fiber;      /* an index into `lives` */
    uint32_t label;      /* the one that it had for longest at a stretch */
};

/* A millisecond or more in which a worker began no turn: one long turn, or a pause between two.
 * The four parts add up to its length. */
struct clf_hold {
    int64_t start, end;
    int64_t computed, blocked;
    int64_t descheduled; /* the OS ran something else; in a pause, also sleep */
    int64_t unexplained;
    uint32_t worker;
    uint32_t fiber, label; /* CLF_NO_INDEX and 0 for a pause */
    /* Places: where the turn began, where it was seen meanwhile, and where it ended; or 0. */
    uint32_t began_at, seen_at, ended_at;
    bool is_going_on;
    bool is_batch;    /* it did many jobs, of which none was a large part */
    bool is_measured; /* its CPU time is known */
};

struct clf_lane {
    struct clf_turn *turns;
    struct clf_hold *holds;
    size_t turn_count, hold_count;
    int64_t from; /* its past is known from then on */
    uint64_t steals;
};

struct clf_history {
    const struct clf_flight *flight;
    int64_t from, until;
    struct clf_life *lives;
    uint32_t life_count;
    struct clf_lane *lanes; /* one for each ring */
    struct clf_address_map ids;
    struct clf_span *all_spans;
};

void clf_history_init(struct clf_history *history, const struct clf_flight *flight);
void clf_history_deinit(struct clf_history *history);

/* Returns an index into `lives`, or CLF_NO_INDEX. */
uint32_t clf_history_find(const struct clf_history *history, uint64_t id);

/* The last span that starts by `time`, or else the first. */
const struct clf_span *clf_life_span_at(const struct clf_life *life, int64_t time);

/* The WAKE that ended a parked span, or NULL if it is still going on. */
static inline const struct clf_flight_event *clf_span_wake(const struct clf_span *parked)
{
    const struct clf_flight_event *next = parked[1].event;
    return next && next->kind == CLF_FLIGHT_WAKE ? next : NULL;
}

static inline enum clf_flight_awaited clf_span_awaited(const struct clf_span *parked)
{
    return parked->event->awaits;
}

/* The index of the first hold that ends after `time`. */
size_t clf_lane_hold_after(const struct clf_lane *lane, int64_t time);

/* The index of the first turn that ends after `time`. */
size_t clf_lane_turn_after(const struct clf_lane *lane, int64_t time);

/* How much of that interval was spent in turns. */
int64_t clf_lane_busy(const struct clf_lane *lane, int64_t from, int64_t until);

static inline int64_t clf_earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t clf_later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clf_clamp(int64_t value, int64_t least, int64_t most)
{
    return clf_later(least, clf_earlier(value, most));
}

#endif
