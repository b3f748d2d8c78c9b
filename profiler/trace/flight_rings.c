/* Each ring's own events: where they begin, and whose they are. */
#include "trace/flight_parts.h"

#include <stdlib.h>

void clf_strand_reserve(struct clf_flight_strand *strand, size_t more)
{
    if (strand->count + more >= strand->capacity) {
        strand->capacity = strand->count + more + strand->count / 2 + 1;
        strand->events = clf_resize(strand->events, strand->capacity, sizeof *strand->events);
    }
}

const struct clf_flight_event *clf_strand_turn_event(const struct clf_flight_strand *strand,
                                                     bool is_last)
{
    for (size_t i = 0; i < strand->count; i++) {
        const struct clf_flight_event *event = &strand->events[is_last ? strand->count - 1 - i : i];
        if (event->kind == CLF_FLIGHT_RUN || clf__flight_ends_turn(event->kind))
            return event;
    }
    return NULL;
}

void clf_strand_prepend_run(struct clf_flight_strand *strand, const struct clf_flight *flight,
                            uint64_t fiber, uint32_t label, uint32_t function)
{
    int64_t time = flight->whole_from;
    if (strand->count > 0 && (strand->overwritten || strand->events[0].time < time))
        time = strand->events[0].time;
    clf_strand_reserve(strand, 1);
    memmove(strand->events + 1, strand->events, strand->count++ * sizeof *strand->events);
    strand->events[0] = (struct clf_flight_event){
        .time = time, .fiber = fiber, .label = label, .place = function, .kind = CLF_FLIGHT_RUN};
}

static int compare_first_times(const void *a, const void *b)
{
    const struct clf_flight_strand *x = a, *y = b;
    int64_t first = x->count ? x->events[0].time : INT64_MAX;
    int64_t second = y->count ? y->events[0].time : INT64_MAX;
    return (first > second) - (first < second);
}

static int compare_threads(const void *a, const void *b)
{
    const struct clf_flight_strand *x = a, *y = b;
    if (x->thread.runtime != y->thread.runtime) /* the shared ring comes last */
        return x->thread.runtime - 1 < y->thread.runtime - 1 ? -1 : 1;
    return (x->thread.worker > y->thread.worker) - (x->thread.worker < y->thread.worker);
}

/* Replaces each runtime's address by its number plus 1, and sorts by that and by worker. */
static void sort_strands(struct clf_flight_strand *strands, size_t count)
{
    struct clf_address_map runtimes = {0};
    qsort(strands, count, sizeof *strands, compare_first_times);
    for (size_t i = 0; i < count; i++)
        if (strands[i].thread.runtime)
            strands[i].thread.runtime = 1 + clf_flight_number(&runtimes, strands[i].thread.runtime);
    clf__address_map_deinit(&runtimes);
    qsort(strands, count, sizeof *strands, compare_threads);
}

void clf_flight_describe_rings(struct clf_flight *flight, struct clf_flight_strand *strands)
{
    int64_t whole_from = flight->whole_from;
    flight->rings = clf_alloc(flight->ring_count + 1, sizeof *flight->rings);
    if (!strands)
        return;
    sort_strands(strands, flight->ring_count);
    for (size_t i = 0; i < flight->ring_count; i++) {
        struct clf_flight_strand *strand = &strands[i];
        const struct clf_flight_event *end = clf_strand_turn_event(strand, false);
        if (end && end->kind != CLF_FLIGHT_RUN)
            clf_strand_prepend_run(strand, flight, end->fiber, end->label,
                                   end->kind == CLF_FLIGHT_END ? end->place : 0);
        uint32_t runtime = (uint32_t)strand->thread.runtime;
        int64_t from = strand->count ? strand->events[0].time : flight->until;
        flight->rings[i] = (struct clf_flight_ring){.is_worker = runtime != 0,
                                                    .runtime = runtime ? runtime - 1 : 0,
                                                    .worker = strand->thread.worker,
                                                    .tid = strand->thread.tid,
                                                    .kept = strand->count,
                                                    .overwritten = strand->overwritten,
                                                    .from = from};
        flight->overwritten += strand->overwritten;
        if (strand->overwritten && from > whole_from)
            whole_from = from;
    }
    flight->whole_from = whole_from;
}
