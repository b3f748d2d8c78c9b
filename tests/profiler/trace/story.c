#include "profiler/trace/story.h"

#include "base/memory.h"
#include "output/trace_output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct story story;

static struct clf_flight_ring rings[WORKERS];

int64_t nanoseconds(double milliseconds)
{
    return llround(milliseconds * 1e6);
}

static void forget_analysis(void)
{
    if (story.is_analysed)
        clf_trace_deinit(&story.trace);
    free(story.text);
}

int forget_story(void **state)
{
    static const char *labels[LABELS] = {"",    "GET /user", "GET /report",
                                         "job", "phase",     "a\"b\\\n\x1b[2J\xff</script>"};
    static const char *reasons[REASONS] = {"",     "sleep",           "mutex",
                                           "read", "channel receive", "future",
                                           "join", "blocking call",   "semaphore"};
    static const char *const functions[PLACES] = {NULL,           "serve", "handle", "tick", "pool",
                                                  "read_request", "query", "update", "flush"};
    static struct clf_flight_frame frames[PLACES];
    static struct clf_flight_place places[PLACES];
    (void)state;
    forget_analysis();
    free(story.flight.events);
    for (uint32_t i = 1; i < PLACES; i++) {
        frames[i] =
            (struct clf_flight_frame){.function = functions[i], .file = "src/app.c", .line = i};
        places[i] = (struct clf_flight_place){&frames[i], 1, 0};
    }
    for (uint32_t i = 0; i < WORKERS; i++)
        rings[i] = (struct clf_flight_ring){.is_worker = true, .worker = i, .from = EPOCH};
    story = (struct story){.flight = {.pid = 7,
                                      .program = "/bin/app",
                                      .whole_from = EPOCH,
                                      .rings = rings,
                                      .ring_count = WORKERS,
                                      .labels = labels,
                                      .label_count = LABELS,
                                      .reasons = reasons,
                                      .reason_count = REASONS,
                                      .places = places,
                                      .place_count = PLACES}};
    return 0;
}

void cast(uint64_t fiber, uint32_t worker, enum place entry)
{
    story.fibers[fiber].worker = worker;
    story.fibers[fiber].entry = entry;
}

struct clf_flight_event *tell(double time, enum clf_flight_kind kind, uint64_t fiber)
{
    struct clf_flight *flight = &story.flight;
    struct clf_flight_event event = {
        .time = EPOCH + nanoseconds(time),
        .fiber = fiber,
        .ring = story.fibers[fiber].worker,
        .label = story.fibers[fiber].label,
        .place = kind == CLF_FLIGHT_RUN || kind == CLF_FLIGHT_END ? story.fibers[fiber].entry : 0,
        .kind = (uint8_t)kind,
    };
    flight->events = clf_grow(flight->events, flight->event_count, sizeof event);
    size_t at = flight->event_count++;
    for (; at > 0 && flight->events[at - 1].time > event.time; at--)
        flight->events[at] = flight->events[at - 1];
    flight->events[at] = event;
    return &flight->events[at];
}

void spawn(double time, uint64_t fiber, uint64_t spawner)
{
    struct clf_flight_event *event = tell(time, CLF_FLIGHT_SPAWN, fiber);
    event->spawner = spawner;
    event->ring = story.fibers[spawner].worker;
}

void run(double time, uint64_t fiber)
{
    tell(time, CLF_FLIGHT_RUN, fiber);
}

void label(double time, uint64_t fiber, uint32_t label)
{
    story.fibers[fiber].label = label;
    tell(time, CLF_FLIGHT_LABEL, fiber);
}

struct clf_flight_event *park(double time, uint64_t fiber, enum reason reason, enum place place)
{
    struct clf_flight_event *event = tell(time, CLF_FLIGHT_PARK, fiber);
    event->reason = story.fibers[fiber].reason = (uint8_t)reason;
    event->place = place;
    event->awaited = 0x1000 + place;
    story.fibers[fiber].awaits = CLF_FLIGHT_AWAITS_OBJECT;
    return event;
}

void park_on(double time, uint64_t fiber, enum clf_flight_awaited descriptor, enum place place)
{
    struct clf_flight_event *event = park(time, fiber, READ, place);
    event->detail = event->awaits = story.fibers[fiber].awaits = (uint8_t)descriptor;
    event->awaited = 9;
}

static struct clf_flight_event *wake(double time, uint64_t fiber, enum clf_flight_waker waker)
{
    struct clf_flight_event *event = tell(time, CLF_FLIGHT_WAKE, fiber);
    event->reason = story.fibers[fiber].reason;
    event->awaits = story.fibers[fiber].awaits;
    event->detail = (uint8_t)waker;
    return event;
}

void wake_by(double time, uint64_t fiber, uint64_t waker)
{
    struct clf_flight_event *event = wake(time, fiber, CLF_FLIGHT_BY_FIBER);
    event->waker = waker;
    event->ring = story.fibers[waker].worker;
}

void wake_due(double time, uint64_t fiber, enum clf_flight_waker waker, double due)
{
    wake(time, fiber, waker)->due = EPOCH + nanoseconds(due);
}

void use(double time, uint32_t worker, double cpu, uint32_t blocks, uint32_t preemptions)
{
    struct clf_flight_event *total = &story.usage[worker], *event = tell(time, CLF_FLIGHT_USAGE, 0);
    total->usage.cpu += nanoseconds(cpu);
    total->usage.blocks += blocks;
    total->usage.preemptions += preemptions;
    event->ring = worker;
    event->usage = total->usage;
}

const char *analyse(double until)
{
    forget_analysis();
    story.flight.until = EPOCH + nanoseconds(until);
    leave_story_as_seed();
    clf_trace_init(&story.trace, &story.flight, nanoseconds(10));
    story.is_analysed = true;
    size_t size;
    FILE *stream = open_memstream(&story.text, &size);
    assert_non_null(stream);
    clf_trace_write_text(&story.trace, 0, false, stream);
    assert_int_equal(fclose(stream), 0);
    char *out = story.text;
    for (const char *in = story.text; *in; in++)
        if (*in != ' ' && *in != '\n')
            *out++ = *in;
        else if (out > story.text && out[-1] != ' ')
            *out++ = ' ';
    *out = '\0';
    return story.text;
}
