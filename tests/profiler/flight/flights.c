#include "flights.h"

#include "base/memory.h"
#include "formats/census/address_map.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct clf_flight flight;

static void drop_flight(void)
{
    clf_flight_deinit(&flight);
    flight = (struct clf_flight){0};
}

int forget_flight(void **state)
{
    (void)state;
    drop_flight();
    clf_flight_stop();
    return 0;
}

static bool may_follow(uint8_t earlier, uint8_t kind)
{
    switch (kind) {
    case CLF_FLIGHT_SPAWN:
        return false;
    case CLF_FLIGHT_RUN:
        return earlier == CLF_FLIGHT_SPAWN || earlier == CLF_FLIGHT_WAKE ||
               earlier == CLF_FLIGHT_YIELD;
    case CLF_FLIGHT_WAKE:
        return earlier == CLF_FLIGHT_PARK;
    default:
        return earlier == CLF_FLIGHT_RUN || earlier == CLF_FLIGHT_LABEL ||
               earlier == CLF_FLIGHT_INPUT || earlier == CLF_FLIGHT_STALL;
    }
}

const char *find_fault(void)
{
    struct clf_address_map ids = {0};
    uint8_t *last_kinds = clf_alloc(flight.event_count + 1, 1);
    const char *fault = NULL;
    for (size_t i = 0; i < flight.event_count && !fault; i++) {
        const struct clf_flight_event *event = &flight.events[i];
        if (event->time > flight.until || (i > 0 && event->time < event[-1].time))
            fault = "an event is out of time";
        if (event->ring >= flight.ring_count || event->label >= flight.label_count ||
            event->place >= flight.place_count || event->reason >= flight.reason_count)
            fault = "an index is out of range";
        /* Threads learn at different moments that the recorder is on. */
        if (!event->fiber || event->time <= flight.whole_from)
            continue;
        uint32_t count = ids.count, index = clf__address_map_add(&ids, event->fiber);
        if (index < count && !may_follow(last_kinds[index], event->kind))
            fault = "a fiber's events are out of order";
        if (event->kind == CLF_FLIGHT_WAKE && !event->reason)
            fault = "a wait has no reason";
        last_kinds[index] = event->kind;
    }
    clf__address_map_deinit(&ids);
    free(last_kinds);
    return fault;
}

static void expect_sound(bool succeeded, const struct clf_error *error)
{
    const char *fault = succeeded ? find_fault() : error->message;
    if (fault)
        fail_msg("%s", fault);
}

void read_file(const char *path)
{
    struct clf_error error = {0};
    drop_flight();
    expect_sound(clf_flight_read_file(&flight, path, NULL, (struct clf_search){0}, &error), &error);
}

void read_process(pid_t pid, int64_t duration)
{
    struct clf_error error = {0};
    drop_flight();
    expect_sound(clf_flight_read_process(&flight, pid, duration, (struct clf_search){0}, &error),
                 &error);
}

void expect_file_refused(const char *path, const char *code, const char *words)
{
    struct clf_error error = {0};
    drop_flight();
    assert_false(clf_flight_read_file(&flight, path, NULL, (struct clf_search){0}, &error));
    assert_contains(error.message, words);
    assert_string_equal(error.code, code);
}

void expect_process_refused(pid_t pid, const char *code, const char *words)
{
    struct clf_error error = {0};
    drop_flight();
    assert_false(clf_flight_read_process(&flight, pid, 0, (struct clf_search){0}, &error));
    assert_contains(error.message, words);
    assert_string_equal(error.code, code);
}

void record(void *(*fn)(void *), unsigned workers)
{
    assert_int_equal(clf_flight_start(NULL), 0);
    assert_int_equal(clf_run(fn, NULL, NULL, &(clf_options){.workers = workers}), 0);
    assert_int_equal(clf_flight_save("saved", 0), 0);
    assert_int_equal(clf_flight_stop(), 0);
    read_file("saved");
}

const struct clf_flight_event *find_event(const char *label, enum clf_flight_kind kind)
{
    FOR_EACH_EVENT(event)
    if (event->kind == kind && strcmp(flight.labels[event->label], label) == 0)
        return event;
    return NULL;
}

const struct clf_flight_event *event_of(const char *label, enum clf_flight_kind kind)
{
    const struct clf_flight_event *event = find_event(label, kind);
    if (event)
        return event;
    fail_msg("\"%s\" has no event of kind %d", label, kind);
    abort();
}

size_t count_events(enum clf_flight_kind kind)
{
    size_t count = 0;
    FOR_EACH_EVENT(event)
    count += event->kind == kind;
    return count;
}

const struct clf_flight_event *nearest(const struct clf_flight_event *event, int step,
                                       enum clf_flight_kind kind)
{
    for (ptrdiff_t i = event - flight.events + step; (size_t)i < flight.event_count; i += step)
        if (flight.events[i].ring == event->ring && flight.events[i].kind == kind)
            return &flight.events[i];
    fail_msg("no event of kind %d is on that side", kind);
    abort();
}

const char *own_stack(const struct clf_flight_event *event)
{
    static char text[4096];
    const struct clf_flight_place *place = &flight.places[event->place];
    *text = '\0';
    for (uint32_t i = place->own; i < place->depth; i++) {
        const char *name = place->frames[i].function ? place->frames[i].function : "?";
        if (strncmp(name, "clf_", strlen("clf_")) != 0)
            snprintf(text + strlen(text), sizeof text - strlen(text), " %s", name);
    }
    return text;
}

bool has_warning(const char *words)
{
    for (size_t i = 0; i < flight.profile.warnings.count; i++)
        if (strstr(flight.profile.warnings.entries[i].key, words))
            return true;
    return false;
}
