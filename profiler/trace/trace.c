#include "trace/trace.h"

#include "base/memory.h"
#include "trace/durations.h"

#include <stdlib.h>

static int slowest_first(const void *left, const void *right)
{
    const struct clf_latencies *a = left, *b = right;
    if (a->p99 != b->p99)
        return a->p99 > b->p99 ? -1 : 1;
    return a->label != b->label ? (a->label > b->label) - (a->label < b->label)
                                : (a->entry > b->entry) - (a->entry < b->entry);
}

static void sum_latencies(struct clf_trace *trace)
{
    const struct clf_flight *flight = trace->history.flight;
    size_t kinds = flight->label_count + flight->place_count;
    struct clf_durations *all = clf_alloc(kinds, sizeof *all);
    for (size_t i = 0; i < trace->stretches.count; i++) {
        const struct clf_stretch *stretch = &trace->stretches.items[i];
        if (!stretch->is_request || stretch->is_cut || stretch->is_going_on)
            continue;
        uint32_t entry = trace->history.lives[stretch->fiber].entry;
        struct clf_durations *lengths =
            &all[stretch->label ? stretch->label : flight->label_count + entry];
        clf_durations_add(lengths, clf_stretch_length(stretch));
    }
    trace->latencies = clf_alloc(kinds, sizeof *trace->latencies);
    for (size_t i = 0; i < kinds; i++) {
        struct clf_durations *lengths = &all[i];
        if (!lengths->count)
            continue;
        clf_durations_sort(lengths);
        bool is_label = i < flight->label_count;
        trace->latencies[trace->latency_count++] = (struct clf_latencies){
            .label = is_label ? (uint32_t)i : 0,
            .entry = is_label ? 0 : (uint32_t)(i - flight->label_count),
            .count = lengths->count,
            .p50 = clf_percentile(lengths, 50),
            .p90 = clf_percentile(lengths, 90),
            .p99 = clf_percentile(lengths, 99),
            .longest = clf_percentile(lengths, 100),
        };
        free(lengths->items);
    }
    qsort(trace->latencies, trace->latency_count, sizeof *trace->latencies, slowest_first);
    free(all);
}

/* `counted_by` has, for each fiber, the last ring that counted it, plus one. */
static struct clf_worker_load load_of(const struct clf_history *history, uint32_t ring,
                                      uint32_t *counted_by)
{
    const struct clf_lane *lane = &history->lanes[ring];
    struct clf_worker_load load = {.ring = ring,
                                   .seen = history->until - lane->from,
                                   .busy = clf_lane_busy(lane, lane->from, history->until),
                                   .turns = lane->turn_count,
                                   .steals = lane->steals};
    for (size_t i = 0; i < lane->turn_count; i++) {
        const struct clf_turn *turn = &lane->turns[i];
        load.fibers += counted_by[turn->fiber] != ring + 1;
        counted_by[turn->fiber] = ring + 1;
        if (!load.longest || turn->end - turn->start > load.longest->end - load.longest->start)
            load.longest = turn;
    }
    for (size_t i = 0; i < lane->hold_count; i++)
        if (lane->holds[i].fiber != CLF_NO_INDEX)
            load.descheduled += lane->holds[i].descheduled;
    return load;
}

static int by_runtime_and_index(const void *left, const void *right, void *history)
{
    const struct clf_flight_ring *rings = ((const struct clf_history *)history)->flight->rings;
    const struct clf_flight_ring *a = &rings[((const struct clf_worker_load *)left)->ring];
    const struct clf_flight_ring *b = &rings[((const struct clf_worker_load *)right)->ring];
    return a->runtime != b->runtime ? (a->runtime > b->runtime) - (a->runtime < b->runtime)
                                    : (a->worker > b->worker) - (a->worker < b->worker);
}

static void sum_workers(struct clf_trace *trace)
{
    const struct clf_flight *flight = trace->history.flight;
    uint32_t *counted_by = clf_alloc(trace->history.life_count, sizeof *counted_by);
    trace->workers = clf_alloc(flight->ring_count, sizeof *trace->workers);
    for (uint32_t ring = 0; ring < flight->ring_count; ring++)
        if (flight->rings[ring].is_worker)
            trace->workers[trace->worker_count++] = load_of(&trace->history, ring, counted_by);
    qsort_r(trace->workers, trace->worker_count, sizeof *trace->workers, by_runtime_and_index,
            &trace->history);
    free(counted_by);
}

void clf_trace_init(struct clf_trace *trace, const struct clf_flight *flight, int64_t threshold)
{
    *trace = (struct clf_trace){.threshold = threshold};
    clf_history_init(&trace->history, flight);
    clf_roles_init(&trace->roles, &trace->history);
    clf_stretches_init(&trace->stretches, &trace->roles);
    clf_findings_init(&trace->findings, &trace->roles, &trace->stretches, threshold);
    sum_latencies(trace);
    sum_workers(trace);
}

void clf_trace_deinit(struct clf_trace *trace)
{
    free(trace->workers);
    free(trace->latencies);
    clf_findings_deinit(&trace->findings);
    clf_stretches_deinit(&trace->stretches);
    clf_roles_deinit(&trace->roles);
    clf_history_deinit(&trace->history);
}
