/* Writes a story in the saved format, so that the fuzzer starts from flights that have verdicts. */
#include "profiler/trace/story.h"

#include "formats/flight/file.h"
#include "support/seed.h"

enum {
    EVENTS_MAX = 200 /* a longer seed only slows the fuzzer */
};

static _Alignas(8) char bytes[16384];
static size_t size;

static void put(const void *part, size_t length)
{
    size_t padded = (length + 7) / 8 * 8;
    assert_true(size + padded <= sizeof bytes);
    memcpy(memset(bytes + size, 0, padded), part, length);
    size += padded;
}

static void put_chunk(uint32_t type, size_t number, const void *body, size_t length)
{
    put(&(struct clf_flight_chunk){type, (uint32_t)number, (length + 7) / 8 * 8},
        sizeof(struct clf_flight_chunk));
    put(body, length);
}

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
    put_chunk(CLF_CHUNK_RECORDS, 0, &body, sizeof body.ring + count * sizeof *body.records);
}

void leave_story_as_seed(void)
{
    const struct clf_flight *flight = &story.flight;
    struct clf_flight_file_header header = {
        .version = CLF_FLIGHT_VERSION, .pid = flight->pid, .started_at = EPOCH};
    memcpy(header.magic, CLF_FLIGHT_MAGIC, sizeof header.magic);
    size = 0;
    put(&header, sizeof header);
    for (size_t i = 1; i < REASONS; i++)
        put_chunk(CLF_CHUNK_REASON, i, flight->reasons[i], strlen(flight->reasons[i]) + 1);
    for (size_t i = 1; i < LABELS; i++)
        put_chunk(CLF_CHUNK_LABEL, i, flight->labels[i], strlen(flight->labels[i]) + 1);
    for (size_t i = 1; i < PLACES; i++)
        put_chunk(CLF_CHUNK_PLACE, i, &(struct clf_flight_stack){{0x1000 + i, 0x2000}},
                  sizeof(struct clf_flight_stack));
    for (unsigned worker = 0; worker < WORKERS; worker++)
        put_ring(flight, (uint16_t)worker);
    /* The fuzz target fills in the checksum. */
    put_chunk(CLF_CHUNK_END, 0, &(struct clf_flight_end_chunk){.until = flight->until},
              sizeof(struct clf_flight_end_chunk));
    leave_seed("flight", bytes, size);
}
