#include "trace/history.h"

#include "base/memory.h"
#include "trace/lanes.h"

#include <stdlib.h>

/* What is remembered of a fiber between its events. */
struct progress {
    uint32_t events;
    uint32_t last_place;
    uint32_t home; /* the ring of its last turn, plus one */
    bool has_moved;
};

struct builder {
    struct clf_history *history;
    struct clf_lane_builder lanes;
    struct progress *fibers;
};

static bool has_fiber(const struct clf_flight_event *event)
{
    return event->kind < CLF_FLIGHT_STEAL && event->fiber;
}

static struct clf_span *last_span(const struct clf_life *life)
{
    return life->span_count ? &life->spans[life->span_count - 1] : NULL;
}

static struct clf_span *add_span(struct clf_life *life, enum clf_span_state state, int64_t start,
                                 const struct clf_flight_event *event, uint32_t worker)
{
    const struct clf_span *last = last_span(life);
    struct clf_span *span = &life->spans[life->span_count++];
    *span = (struct clf_span){last ? clf_later(start, last->start) : start, event, worker,
                              (uint8_t)state, false};
    return span;
}

/* Returns the fiber's last span if it is in that state. Otherwise events are missing after it. */
static struct clf_span *expect(const struct clf_life *life, enum clf_span_state state)
{
    struct clf_span *last = last_span(life);
    if (last && last->state == state)
        return last;
    if (last)
        last->state = CLF_SPAN_UNSEEN;
    return NULL;
}

static void add_wake(const struct builder *builder, struct clf_life *life, uint32_t home,
                     const struct clf_flight_event *wake)
{
    const struct clf_history *history = builder->history;
    int64_t whole_from = clf_later(history->flight->whole_from, history->from);
    bool is_dated = wake->detail == CLF_FLIGHT_BY_TIMER || wake->detail == CLF_FLIGHT_BY_DATA;
    int64_t due = is_dated ? clf_clamp(wake->due, history->from, wake->time) : wake->time;
    /* Had it run since the rings became whole, we would have seen that. */
    if (!life->span_count)
        add_span(life, CLF_SPAN_PARKED, clf_earlier(whole_from, due), wake, CLF_NO_INDEX);
    bool is_known = expect(life, CLF_SPAN_PARKED), is_bound = false;
    int64_t ready = wake->time;
    if (is_known && is_dated) {
        ready = due;
    } else if (is_known && wake->detail == CLF_FLIGHT_BY_POLL) {
        const struct clf_hold *turn = clf_lanes_last_long_turn(&builder->lanes, wake->ring);
        is_bound = turn && turn->end > clf_later(wake->due, last_span(life)->start);
        ready = is_bound ? clf_clamp(wake->due, turn->start, ready) : ready;
    }
    add_span(life, CLF_SPAN_QUEUED, ready, wake, home)->may_start_later = is_bound;
}

static void add_event(struct builder *builder, const struct clf_flight_event *event, uint32_t fiber)
{
    struct clf_life *life = &builder->history->lives[fiber];
    struct progress *progress = &builder->fibers[fiber];
    if (event->kind == CLF_FLIGHT_WAKE) {
        add_wake(builder, life, progress->home - 1, event);
        return;
    }
    if (event->kind == CLF_FLIGHT_SPAWN) {
        expect(life, CLF_SPAN_UNSEEN);
        add_span(life, CLF_SPAN_QUEUED, event->time, event, CLF_NO_INDEX);
        return;
    }
    progress->has_moved |= progress->home && progress->home != event->ring + 1;
    progress->home = event->ring + 1;
    if (event->kind == CLF_FLIGHT_RUN || event->kind == CLF_FLIGHT_END)
        life->entry = event->place;
    if (event->kind == CLF_FLIGHT_RUN) {
        struct clf_span *queued = expect(life, CLF_SPAN_QUEUED);
        if (queued)
            queued->worker = event->ring;
        /* Woken from another ring, it may have had turns that this one has lost. */
        if (queued && queued->event->time < builder->history->lanes[event->ring].from)
            queued->state = CLF_SPAN_UNSEEN;
        add_span(life, CLF_SPAN_RUNNING, event->time, event, event->ring);
        return;
    }
    if (!life->span_count)
        add_span(life, CLF_SPAN_RUNNING, clf_lanes_unseen_start(&builder->lanes, event), event,
                 event->ring);
    expect(life, CLF_SPAN_RUNNING);
    if (event->kind == CLF_FLIGHT_PARK || event->kind == CLF_FLIGHT_YIELD)
        progress->last_place = event->place;
    if (event->kind == CLF_FLIGHT_LABEL || event->kind == CLF_FLIGHT_INPUT)
        add_span(life, CLF_SPAN_RUNNING, event->time, event, event->ring);
    else if (event->kind == CLF_FLIGHT_PARK)
        add_span(life, CLF_SPAN_PARKED, event->time, event, event->ring);
    else if (event->kind == CLF_FLIGHT_YIELD)
        add_span(life, CLF_SPAN_QUEUED, event->time, event,
                 event->detail == CLF_FLIGHT_MOVES ? CLF_NO_INDEX : event->ring);
    else if (event->kind == CLF_FLIGHT_END)
        add_span(life, CLF_SPAN_ENDED, event->time, event, event->ring);
}

static void finish_life(const struct clf_history *history, struct clf_life *life, bool has_moved)
{
    int64_t whole_from = history->flight->whole_from;
    struct clf_span *last = &life->spans[life->span_count - 1];
    /* The rest of its events may be in a part of another ring that was overwritten. */
    if (last->state == CLF_SPAN_QUEUED && last->start < whole_from)
        last->state = CLF_SPAN_UNSEEN;
    if (last->state != CLF_SPAN_ENDED)
        add_span(life, CLF_SPAN_UNSEEN, history->until, NULL, CLF_NO_INDEX);
    life->span_count--;
    /* Likewise, a fiber that changes workers may have had whole turns there. */
    for (uint32_t i = 0; has_moved && i < life->span_count && life->spans[i].start < whole_from;
         i++)
        if (life->spans[i].state != CLF_SPAN_RUNNING)
            life->spans[i].state = CLF_SPAN_UNSEEN;
}

/* Numbers the fibers, gives each room for its spans, and returns each event's fiber. */
static uint32_t *number_fibers(struct builder *builder)
{
    struct clf_history *history = builder->history;
    const struct clf_flight *flight = history->flight;
    uint32_t *fiber_of = clf_alloc(flight->event_count, sizeof *fiber_of);
    for (size_t i = 0; i < flight->event_count; i++) {
        const struct clf_flight_event *event = &flight->events[i];
        if (!has_fiber(event))
            continue;
        fiber_of[i] = clf__address_map_add(&history->ids, event->fiber);
        if (fiber_of[i] == CLF_NO_INDEX)
            clf_out_of_memory();
    }
    history->life_count = history->ids.count;
    builder->fibers = clf_alloc(history->life_count, sizeof *builder->fibers);
    for (size_t i = 0; i < flight->event_count; i++)
        if (has_fiber(&flight->events[i]))
            builder->fibers[fiber_of[i]].events++;
    /* One span for each event, one before the first, and one after the last. */
    struct clf_span *room = history->all_spans =
        clf_alloc(flight->event_count + 2 * (size_t)history->life_count, sizeof *room);
    history->lives = clf_alloc(history->life_count, sizeof *history->lives);
    for (uint32_t i = 0; i < history->life_count; i++) {
        history->lives[i].id = history->ids.addresses[i];
        history->lives[i].spans = room;
        room += builder->fibers[i].events + 2;
    }
    return fiber_of;
}

void clf_history_init(struct clf_history *history, const struct clf_flight *flight)
{
    size_t count = flight->event_count;
    *history = (struct clf_history){
        .flight = flight,
        .from = count ? flight->events[0].time : flight->until,
        .until = count ? clf_later(flight->until, flight->events[count - 1].time) : flight->until,
    };
    if (flight->whole_from > 0)
        history->from = clf_earlier(history->from, flight->whole_from);
    struct builder builder = {.history = history};
    uint32_t *fiber_of = number_fibers(&builder);
    clf_lanes_begin(&builder.lanes, history);
    for (size_t i = 0; i < count; i++) {
        const struct clf_flight_event *event = &flight->events[i];
        if (has_fiber(event)) {
            add_event(&builder, event, fiber_of[i]);
            clf_lanes_add(&builder.lanes, event, fiber_of[i],
                          builder.fibers[fiber_of[i]].last_place);
        } else if (event->kind >= CLF_FLIGHT_STEAL) {
            clf_lanes_add(&builder.lanes, event, CLF_NO_INDEX, 0);
        }
    }
    clf_lanes_end(&builder.lanes);
    for (uint32_t i = 0; i < history->life_count; i++)
        finish_life(history, &history->lives[i], builder.fibers[i].has_moved);
    free(builder.fibers);
    free(fiber_of);
}

void clf_history_deinit(struct clf_history *history)
{
    for (size_t i = 0; i < history->flight->ring_count; i++) {
        free(history->lanes[i].turns);
        free(history->lanes[i].holds);
    }
    free(history->lanes);
    free(history->lives);
    free(history->all_spans);
    clf__address_map_deinit(&history->ids);
}

uint32_t clf_history_find(const struct clf_history *history, uint64_t id)
{
    return id ? clf__address_map_find(&history->ids, id) : CLF_NO_INDEX;
}

const struct clf_span *clf_life_span_at(const struct clf_life *life, int64_t time)
{
    uint32_t low = 0;
    for (uint32_t high = life->span_count; low < high;) {
        uint32_t middle = low + (high - low + 1) / 2;
        if (life->spans[middle].start <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return &life->spans[low];
}
