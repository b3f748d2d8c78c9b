/* Merges the rings by time, and mends the two ways in which that order can differ from a fiber's
 * own: a fiber may be woken while it is still on its way to parking, and two threads' clocks may
 * differ by more than it takes to pass a fiber between them. */
#include "trace/flight_parts.h"

#include "base/memory.h"

#include <stdlib.h>

#define CLOCK_SKEW_NS 20000

enum {
    LOOKAHEAD_MAX = 1024 /* events */
};

struct source {
    const struct clf_flight_event *next, *end;
    uint32_t ring;
};

static bool precedes(const struct source *a, const struct source *b)
{
    return a->next->time != b->next->time ? a->next->time < b->next->time : a->ring < b->ring;
}

static void sift_down(struct source *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[at]))
            return;
        struct source parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static void merge_by_time(struct clf_flight *flight, const struct clf_flight_strand *strands)
{
    struct source *heap = clf_alloc(flight->ring_count + 1, sizeof *heap);
    size_t count = 0, total = 0;
    for (uint32_t i = 0; i < flight->ring_count; i++) {
        total += strands[i].count;
        if (strands[i].count > 0)
            heap[count++] =
                (struct source){strands[i].events, strands[i].events + strands[i].count, i};
    }
    for (size_t i = count; i-- > 0;)
        sift_down(heap, count, i);
    flight->events = clf_resize(NULL, total + 1, sizeof *flight->events);
    while (count > 0) {
        struct clf_flight_event *event = &flight->events[flight->event_count++];
        *event = *heap->next++;
        event->ring = heap->ring;
        if (heap->next == heap->end)
            *heap = heap[--count];
        sift_down(heap, count, 0);
    }
    free(heap);
}

struct fiber {
    enum {
        UNSEEN,
        RUNNABLE,
        RUNNING,
        PARKED
    } state;
    uint32_t ring;     /* of its turn */
    int64_t parked_at; /* or 0 */
    size_t park;       /* the index of its PARK, while it is parked */
    bool has_early_wake;
    struct clf_flight_event early_wake;
};

/* The events are read and written in place. Writing never overtakes reading, since an event is
 * only ever held back. */
struct pass {
    struct clf_flight *flight;
    size_t written;
    struct clf_address_map ids;
    struct fiber *fibers;
};

static struct fiber *fiber_of(struct pass *pass, uint64_t id)
{
    uint32_t count = pass->ids.count, index = clf_flight_number(&pass->ids, id);
    if (index == count) {
        pass->fibers = clf_grow(pass->fibers, count, sizeof *pass->fibers);
        pass->fibers[index] = (struct fiber){0};
    }
    return &pass->fibers[index];
}

/* `run` is of a fiber that is not runnable. If what made it so follows closely on another thread,
 * this moves that to just before it. */
static void pull_cause_forward(const struct pass *pass, struct clf_flight_event *run,
                               bool is_unseen)
{
    const struct clf_flight_event *end = pass->flight->events + pass->flight->event_count;
    for (struct clf_flight_event *later = run + 1;
         later < end && later < run + LOOKAHEAD_MAX && later->time - run->time < CLOCK_SKEW_NS;
         later++) {
        if (later->fiber != run->fiber)
            continue;
        bool is_cause = is_unseen
                            ? later->kind == CLF_FLIGHT_SPAWN
                            : later->kind == CLF_FLIGHT_WAKE || later->kind == CLF_FLIGHT_PARK ||
                                  later->kind == CLF_FLIGHT_YIELD;
        if (later->ring == run->ring || !is_cause)
            continue;
        struct clf_flight_event cause = *later;
        cause.time = run->time;
        if (cause.kind == CLF_FLIGHT_WAKE && cause.detail >= CLF_FLIGHT_BY_TIMER &&
            cause.due > cause.time)
            cause.due = cause.time;
        memmove(run + 1, run, (size_t)(later - run) * sizeof *run);
        *run = cause;
        return;
    }
}

static void put(struct pass *pass, struct clf_flight_event event)
{
    pass->flight->events[pass->written++] = event;
}

static void put_wake(struct pass *pass, struct fiber *fiber, struct clf_flight_event wake)
{
    if (wake.detail >= CLF_FLIGHT_BY_TIMER && wake.due < fiber->parked_at)
        wake.due = fiber->parked_at;
    /* The worker may have looked for the reason only after the waker had cleared it. */
    if (fiber->state == PARKED)
        pass->flight->events[fiber->park].reason = wake.reason;
    put(pass, wake);
    fiber->state = RUNNABLE;
}

static void put_park(struct pass *pass, struct fiber *fiber, struct clf_flight_event park)
{
    fiber->state = PARKED;
    fiber->parked_at = park.time;
    fiber->park = pass->written;
    put(pass, park);
    if (!fiber->has_early_wake)
        return;
    fiber->early_wake.time = park.time;
    fiber->has_early_wake = false;
    put_wake(pass, fiber, fiber->early_wake);
}

static void follow(struct pass *pass, struct fiber *fiber, struct clf_flight_event event)
{
    switch (event.kind) {
    case CLF_FLIGHT_WAKE:
        fiber->early_wake = event;
        fiber->has_early_wake = fiber->state == RUNNING;
        if (!fiber->has_early_wake)
            put_wake(pass, fiber, event);
        return;
    case CLF_FLIGHT_PARK:
        put_park(pass, fiber, event);
        return;
    case CLF_FLIGHT_STALL: /* the watchdog's is in the shared ring, and may come too late */
        if (fiber->state != RUNNING)
            return;
        event.ring = fiber->ring;
        break;
    case CLF_FLIGHT_RUN:
        *fiber = (struct fiber){.state = RUNNING, .ring = event.ring};
        break;
    case CLF_FLIGHT_SPAWN:
    case CLF_FLIGHT_YIELD:
        fiber->state = RUNNABLE;
        break;
    default:
        break;
    }
    put(pass, event);
}

void clf_flight_merge(struct clf_flight *flight, const struct clf_flight_strand *strands)
{
    merge_by_time(flight, strands);
    struct pass pass = {.flight = flight};
    for (size_t i = 0; i < flight->event_count; i++) {
        struct clf_flight_event *event = &flight->events[i];
        if (!event->fiber) {
            put(&pass, *event);
            continue;
        }
        struct fiber *fiber = fiber_of(&pass, event->fiber);
        if (event->kind == CLF_FLIGHT_RUN && fiber->state != RUNNABLE)
            pull_cause_forward(&pass, event, fiber->state == UNSEEN);
        follow(&pass, fiber, *event);
    }
    flight->event_count = pass.written;
    clf__address_map_deinit(&pass.ids);
    free(pass.fibers);
}
