/* A long turn lies between two USAGE events, which say how much of it the thread spent on a CPU.
 * For the rest, the kernel counts only switches. If none was voluntary, the OS took the CPU away.
 * If all were, the fiber blocked. If there were both, each preemption is allowed the 90th
 * percentile of those that the flight shows, and only what is left surely was blocking. */
#include "trace/lanes.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define HOLD_LEAST CLF_TRACE_MILLISECOND
#define PREEMPTION_LEAST (10 * CLF_TRACE_MILLISECOND) /* a few of the OS's time slices */

enum {
    BATCH_LEAST = 8, /* jobs */
    BATCH_PARTS = 3, /* no job is over one part in so many of a batch */
};

/* The jobs of a turn, each of which sets a label or fulfils a promise. */
struct jobs {
    uint32_t labels, promises;
    int64_t marked_at, longest;
};

struct clf_lane_progress {
    bool has_begun, is_in_turn;
    bool has_slept;        /* since its last long turn */
    bool awaits_usage;     /* its last hold does */
    bool was_seen_blocked; /* in the present or the last turn */
    struct clf_hold turn;  /* the present one */
    uint32_t label;        /* the fiber's just now */
    int64_t label_start, label_longest;
    struct jobs jobs;
    uint32_t pauses;       /* in the present or the last turn, by a reader that took its stack */
    int64_t free_from;     /* the end of the last turn */
    size_t last_long_turn; /* its hold's index plus one */
    const struct clf_flight_event *usage, *usage_before_turn, *usage_before_pause;
};

/* A hold with switches of both kinds. */
struct clf_doubt {
    uint32_t ring, preemptions;
    size_t hold;
};

static void add_hold(struct clf_lane *lane, struct clf_hold hold)
{
    lane->holds = clf_grow(lane->holds, lane->hold_count, sizeof hold);
    lane->holds[lane->hold_count++] = hold;
}

/* The CPU time of a hold. For the moments between it and its two samples, the thread ran. */
static int64_t cpu_within(const struct clf_hold *hold, const struct clf_flight_event *before,
                          const struct clf_flight_event *after)
{
    int64_t window = after->time - before->time, length = hold->end - hold->start;
    int64_t used = (int64_t)((uint64_t)after->usage.cpu - (uint64_t)before->usage.cpu);
    return clf_clamp(length - (window - clf_clamp(used, 0, window)), 0, length);
}

static void explain_turn(struct clf_lane_builder *builder, const struct clf_flight_event *after)
{
    const struct clf_lane_progress *progress = &builder->rings[after->ring];
    const struct clf_flight_event *before = progress->usage_before_turn;
    struct clf_lane *lane = &builder->history->lanes[after->ring];
    struct clf_hold *hold = &lane->holds[lane->hold_count - 1];
    if (!before || after->time - hold->end > HOLD_LEAST)
        return;
    uint32_t blocks = after->usage.blocks - before->usage.blocks;
    blocks -= blocks < progress->pauses ? blocks : progress->pauses;
    uint32_t preemptions = after->usage.preemptions - before->usage.preemptions;
    hold->computed = cpu_within(hold, before, after);
    hold->blocked = hold->unexplained = 0;
    hold->is_measured = true;
    int64_t rest = hold->end - hold->start - hold->computed;
    if (!blocks) {
        hold->descheduled = rest;
        if (preemptions)
            clf_durations_add(&builder->preemptions, rest / preemptions);
    } else if (!preemptions || (progress->was_seen_blocked && rest > hold->computed)) {
        hold->blocked = rest;
    } else {
        hold->unexplained = rest;
        builder->doubts = clf_grow(builder->doubts, builder->doubt_count, sizeof *builder->doubts);
        builder->doubts[builder->doubt_count++] =
            (struct clf_doubt){after->ring, preemptions, lane->hold_count - 1};
    }
}

static void end_pause(struct clf_lane_builder *builder, uint32_t ring, int64_t time)
{
    const struct clf_lane_progress *progress = &builder->rings[ring];
    struct clf_hold pause = {
        .start = progress->free_from, .end = time, .worker = ring, .fiber = CLF_NO_INDEX};
    if (pause.end - pause.start < HOLD_LEAST)
        return;
    if (progress->usage_before_pause && progress->usage != progress->usage_before_pause)
        pause.computed = cpu_within(&pause, progress->usage_before_pause, progress->usage);
    pause.descheduled = pause.end - pause.start - pause.computed;
    add_hold(&builder->history->lanes[ring], pause);
}

static void change_label(struct clf_lane_progress *progress, uint32_t label, int64_t time)
{
    if (time - progress->label_start >= progress->label_longest) {
        progress->label_longest = time - progress->label_start;
        progress->turn.label = progress->label;
    }
    progress->label = label;
    progress->label_start = time;
}

static void mark_job(struct jobs *jobs, int64_t time)
{
    jobs->longest = clf_later(jobs->longest, time - jobs->marked_at);
    jobs->marked_at = time;
}

static void end_turn(struct clf_lane_builder *builder, uint32_t ring, int64_t time, uint32_t place)
{
    struct clf_lane_progress *progress = &builder->rings[ring];
    struct clf_lane *lane = &builder->history->lanes[ring];
    struct clf_hold *turn = &progress->turn;
    change_label(progress, 0, time);
    turn->end = progress->free_from = time;
    turn->ended_at = place;
    mark_job(&progress->jobs, time);
    turn->is_batch = clf_later(progress->jobs.labels, progress->jobs.promises) >= BATCH_LEAST &&
                     progress->jobs.longest < (time - turn->start) / BATCH_PARTS;
    progress->is_in_turn = false;
    progress->usage_before_pause = progress->usage;

    const struct clf_turn *last = lane->turn_count ? &lane->turns[lane->turn_count - 1] : NULL;
    int64_t busy = last ? last->busy_before + (last->end - last->start) : 0;
    lane->turns = clf_grow(lane->turns, lane->turn_count, sizeof *lane->turns);
    lane->turns[lane->turn_count++] =
        (struct clf_turn){turn->start, time, busy, turn->fiber, turn->label};
    if (time - turn->start < HOLD_LEAST)
        return;
    *(progress->was_seen_blocked ? &turn->blocked : &turn->unexplained) = time - turn->start;
    add_hold(lane, *turn);
    progress->last_long_turn = lane->hold_count;
    progress->awaits_usage = true;
    progress->has_slept = false;
}

static void begin_turn(struct clf_lane_builder *builder, const struct clf_flight_event *event,
                       int64_t time, uint32_t fiber, uint32_t place)
{
    struct clf_lane_progress *progress = &builder->rings[event->ring];
    if (!progress->is_in_turn) /* otherwise that turn's end is missing, and it is dropped */
        end_pause(builder, event->ring, time);
    progress->turn =
        (struct clf_hold){.start = time, .worker = event->ring, .fiber = fiber, .began_at = place};
    progress->has_begun = progress->is_in_turn = true;
    progress->awaits_usage = progress->was_seen_blocked = false;
    progress->label = event->label;
    progress->label_start = time;
    progress->label_longest = 0;
    progress->jobs = (struct jobs){.marked_at = time};
    progress->pauses = 0;
    progress->usage_before_turn = event->kind == CLF_FLIGHT_RUN ? progress->usage : NULL;
}

int64_t clf_lanes_unseen_start(const struct clf_lane_builder *builder,
                               const struct clf_flight_event *event)
{
    return builder->rings[event->ring].has_begun
               ? event->time
               : clf_earlier(builder->history->lanes[event->ring].from, event->time);
}

void clf_lanes_add(struct clf_lane_builder *builder, const struct clf_flight_event *event,
                   uint32_t fiber, uint32_t last_place)
{
    struct clf_lane_progress *progress = &builder->rings[event->ring];
    switch (event->kind) {
    case CLF_FLIGHT_RUN:
        begin_turn(builder, event, event->time, fiber, last_place);
        return;
    case CLF_FLIGHT_USAGE:
        if (progress->awaits_usage)
            explain_turn(builder, event);
        progress->usage = event;
        if (progress->awaits_usage)
            progress->usage_before_pause = event;
        progress->awaits_usage = false;
        return;
    case CLF_FLIGHT_SLEEP:
    case CLF_FLIGHT_AWAKE:
        progress->has_begun = progress->has_slept = true;
        return;
    case CLF_FLIGHT_STEAL:
        builder->history->lanes[event->ring].steals++;
        return;
    case CLF_FLIGHT_WAKE:
        if (event->detail == CLF_FLIGHT_BY_FIBER &&
            strcmp(builder->history->flight->reasons[event->reason], "future") == 0) {
            progress->jobs.promises++;
            mark_job(&progress->jobs, event->time);
        }
        return;
    case CLF_FLIGHT_SPAWN:
        return;
    default:
        break;
    }
    if (!progress->is_in_turn || progress->turn.fiber != fiber)
        begin_turn(builder, event, clf_lanes_unseen_start(builder, event), fiber, 0);
    if (event->kind == CLF_FLIGHT_LABEL) {
        /* Going from one label to another may be a phase of the same job. */
        if (event->label && (!progress->label || progress->label == event->label)) {
            progress->jobs.labels++;
            mark_job(&progress->jobs, event->time);
        }
        change_label(progress, event->label, event->time);
    } else if (event->kind == CLF_FLIGHT_STALL) {
        progress->turn.seen_at = event->place ? event->place : progress->turn.seen_at;
        progress->was_seen_blocked = event->detail == CLF_FLIGHT_BLOCKS;
        progress->pauses +=
            event->detail == CLF_FLIGHT_COMPUTES && event->time < builder->history->until;
    } else if (clf__flight_ends_turn(event->kind)) {
        end_turn(builder, event->ring, event->time,
                 event->kind == CLF_FLIGHT_END ? 0 : event->place);
    }
}

const struct clf_hold *clf_lanes_last_long_turn(const struct clf_lane_builder *builder,
                                                uint32_t ring)
{
    const struct clf_lane_progress *progress = &builder->rings[ring];
    return progress->last_long_turn && !progress->has_slept
               ? &builder->history->lanes[ring].holds[progress->last_long_turn - 1]
               : NULL;
}

void clf_lanes_begin(struct clf_lane_builder *builder, struct clf_history *history)
{
    const struct clf_flight *flight = history->flight;
    *builder = (struct clf_lane_builder){
        .history = history,
        .rings = clf_alloc(flight->ring_count, sizeof *builder->rings),
    };
    history->lanes = clf_alloc(flight->ring_count, sizeof *history->lanes);
    for (size_t i = 0; i < flight->ring_count; i++) {
        const struct clf_flight_ring *ring = &flight->rings[i];
        builder->rings[i].free_from = history->lanes[i].from = clf_clamp(
            ring->overwritten ? ring->from : history->from, history->from, history->until);
    }
}

void clf_lanes_end(struct clf_lane_builder *builder)
{
    struct clf_history *history = builder->history;
    for (uint32_t ring = 0; ring < history->flight->ring_count; ring++) {
        struct clf_lane_progress *progress = &builder->rings[ring];
        if (!progress->is_in_turn) {
            end_pause(builder, ring, history->until);
            continue;
        }
        progress->turn.is_going_on = true;
        end_turn(builder, ring, history->until, 0);
        if (progress->awaits_usage && progress->usage != progress->usage_before_turn &&
            history->until - progress->usage->time < HOLD_LEAST)
            explain_turn(builder, progress->usage);
    }
    clf_durations_sort(&builder->preemptions);
    int64_t allowance = clf_later(clf_percentile(&builder->preemptions, 90), PREEMPTION_LEAST);
    for (size_t i = 0; i < builder->doubt_count; i++) {
        const struct clf_doubt *doubt = &builder->doubts[i];
        struct clf_hold *hold = &history->lanes[doubt->ring].holds[doubt->hold];
        if (hold->unexplained / doubt->preemptions < allowance)
            continue;
        hold->blocked = hold->unexplained - doubt->preemptions * allowance;
        hold->unexplained -= hold->blocked;
    }
    free(builder->preemptions.items);
    free(builder->doubts);
    free(builder->rings);
}

size_t clf_lane_hold_after(const struct clf_lane *lane, int64_t time)
{
    size_t low = 0;
    for (size_t high = lane->hold_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (lane->holds[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

size_t clf_lane_turn_after(const struct clf_lane *lane, int64_t time)
{
    size_t low = 0;
    for (size_t high = lane->turn_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (lane->turns[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int64_t busy_until(const struct clf_lane *lane, int64_t time)
{
    size_t index = clf_lane_turn_after(lane, time);
    const struct clf_turn *turn = &lane->turns[index < lane->turn_count ? index : index - 1];
    return turn->busy_before + clf_clamp(time, turn->start, turn->end) - turn->start;
}

int64_t clf_lane_busy(const struct clf_lane *lane, int64_t from, int64_t until)
{
    return lane->turn_count ? busy_until(lane, until) - busy_until(lane, from) : 0;
}
