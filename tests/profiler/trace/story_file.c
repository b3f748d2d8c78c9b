/* Writes a story in the saved format, so that the fuzzer starts from flights that have verdicts. */
#include "profiler/trace/story.h"

#include "profiler/flight/saved.h"

#include <string.h>

enum {
    EVENTS_MAX = 200 /* a longer seed only slows the fuzzer */
};

static struct clf_flight_record record_of(const struct clf_flight_event *event)
{
    struct clf_flight_record record = {.time = event->time,
                                       .fiber = event->fiber,
                                       .value = event->awaited,
                                       .place = (uint16_t)event->place,
                                       .label = (uint16_t)event->label,
                                       .kind = event->kind,
                                       .reason = event->reason,
                                       .detail = event->detail,
                                       .awaited = event->awaits};
    if (event->kind == CLF_FLIGHT_RUN || event->kind == CLF_FLIGHT_END)
        record.value = event->place;
    if (event->kind == CLF_FLIGHT_USAGE) {
        record.fiber = (uint64_t)event->usage.cpu;
        record.value = (uint64_t)event->usage.blocks << 32 | event->usage.preemptions;
    }
    return record;
}

static void put_ring(const struct clf_flight *flight, uint16_t worker)
{
    struct {
        struct clf_flight_records_chunk ring;
        struct clf_flight_record records[EVENTS_MAX];
    } body = {.ring = {worker + 1U, {0x5000, worker, WORKERS, 100U + worker}, 0}};
    size_t count = 0;
    for (size_t i = 0; i < flight->event_count && i < EVENTS_MAX; i++)
        if (flight->events[i].ring == worker)
            body.records[count++] = record_of(&flight->events[i]);
    put_chunk(CLF_CHUNK_RECORDS, 0, &body, sizeof body.ring + count * sizeof *body.records, 0);
}

void leave_story_as_seed(void)
{
    const struct clf_flight *flight = &story.flight;
    begin_saved((struct clf_flight_file_header){.pid = flight->pid, .started_at = EPOCH});
    for (uint32_t i = 1; i < REASONS; i++)
        put_chunk(CLF_CHUNK_REASON, i, flight->reasons[i], strlen(flight->reasons[i]) + 1, 0);
    for (uint32_t i = 1; i < LABELS; i++)
        put_chunk(CLF_CHUNK_LABEL, i, flight->labels[i], strlen(flight->labels[i]) + 1, 0);
    for (uint32_t i = 1; i < PLACES; i++)
        put_chunk(CLF_CHUNK_PLACE, i, &(struct clf_flight_stack){{0x1000 + i, 0x2000}},
                  sizeof(struct clf_flight_stack), 0);
    for (unsigned worker = 0; worker < WORKERS; worker++)
        put_ring(flight, (uint16_t)worker);
    end_saved(flight->until);
}
