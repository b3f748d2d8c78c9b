/* Parses the saved format, which formats/flight/file.h describes. */
#include "trace/flight_parts.h"

#include "base/compiler.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "formats/flight/export.h"

#include <inttypes.h>
#include <stdlib.h>

#define TIME_MAX (INT64_MAX / 4) /* so that sums of a few times cannot overflow */

enum {
    NUMBERS = UINT16_MAX + 1,
    REASONS = UINT8_MAX + 1,
    RINGS_MAX = 1 << 16,
};

struct parser {
    struct clf_flight *flight;
    struct clf_flight_file_header header;
    struct clf_flight_end_chunk end;
    struct clf_space space;
    struct clf_address_map serials; /* numbers the strands that have records */
    struct clf_flight_strand *strands;
    struct clf_flight_addresses *places;
    struct clf_address_map functions;
    uint32_t *function_places; /* by index in `functions` */
    /* From the file's numbers to the flight's indexes. One that the file does not define has 0. */
    uint32_t place_indexes[NUMBERS], label_indexes[NUMBERS];
    size_t glimpses;    /* the index of their strand, plus one */
    uint64_t placeless; /* events that should have had a place */
};

static bool read_struct(struct clf_cursor *cursor, void *into, size_t size)
{
    const void *bytes = clf_cursor_bytes(cursor, size);
    if (bytes)
        memcpy(into, bytes, size);
    return bytes;
}

static bool is_time(int64_t time)
{
    return time >= 0 && time <= TIME_MAX;
}

static uint32_t add_place(struct parser *parser, const struct clf_flight_stack *stack)
{
    size_t index = parser->flight->place_count++;
    parser->places = clf_grow(parser->places, index, sizeof *parser->places);
    parser->places[index] = (struct clf_flight_addresses){0};
    for (size_t i = 0; i < CLF_FLIGHT_DEPTH && stack->frames[i]; i++)
        parser->places[index].frames[i] = stack->frames[i] - 1;
    return (uint32_t)index;
}

static uint32_t place_of_function(struct parser *parser, uint64_t address)
{
    uint32_t count = parser->functions.count;
    uint32_t number = clf_flight_number(&parser->functions, address);
    if (number == count) {
        parser->function_places = clf_grow(parser->function_places, count, sizeof(uint32_t));
        parser->function_places[number] =
            add_place(parser, &(struct clf_flight_stack){{address + 1}});
    }
    return parser->function_places[number];
}

static const char *read_text(struct parser *parser, struct clf_cursor *body)
{
    return clf_profile_string(&parser->flight->profile, clf_cursor_string(body));
}

static bool read_mapping(struct parser *parser, struct clf_cursor *body)
{
    struct clf_flight_mapping_chunk range;
    if (!read_struct(body, &range, sizeof range) || range.start >= range.end)
        return false;
    const char *path = read_text(parser, body), *build_id = read_text(parser, body);
    if (*path)
        clf_space_map(&parser->space,
                      &(struct clf_mapping){range.start, range.end, range.offset, path,
                                            *build_id ? build_id : NULL, true});
    return strspn(build_id, "0123456789abcdef") == strlen(build_id);
}

/* The chunks that records refer to, wherever in the file they are. */
static bool read_table(struct parser *parser, struct clf_flight_chunk chunk,
                       struct clf_cursor *body)
{
    struct clf_flight *flight = parser->flight;
    struct clf_flight_stack stack;
    bool has_number = chunk.number > 0 && chunk.number < NUMBERS;
    switch (chunk.type) {
    case CLF_CHUNK_PLACE:
        if (!has_number || !read_struct(body, &stack, sizeof stack))
            return false;
        parser->place_indexes[chunk.number] = add_place(parser, &stack);
        return true;
    case CLF_CHUNK_LABEL:
        if (!has_number)
            return false;
        flight->labels = clf_grow(flight->labels, flight->label_count, sizeof *flight->labels);
        flight->labels[flight->label_count] = read_text(parser, body);
        parser->label_indexes[chunk.number] = (uint32_t)flight->label_count++;
        return true;
    case CLF_CHUNK_REASON:
        if (!has_number || chunk.number >= REASONS)
            return false;
        flight->reasons[chunk.number] = read_text(parser, body);
        if (chunk.number >= flight->reason_count)
            flight->reason_count = chunk.number + 1;
        return true;
    case CLF_CHUNK_MAPPING:
        return read_mapping(parser, body);
    case CLF_CHUNK_PROGRAM:
        flight->program = read_text(parser, body);
        return true;
    case CLF_CHUNK_END:
        return read_struct(body, &parser->end, sizeof parser->end) && is_time(parser->end.from) &&
               is_time(parser->end.until);
    default:
        return chunk.type == CLF_CHUNK_RECORDS || chunk.type == CLF_CHUNK_SIGHTING;
    }
}

static struct clf_flight_strand *add_strand(struct parser *parser, struct clf_flight_thread thread)
{
    size_t index = parser->flight->ring_count++;
    parser->strands = clf_grow(parser->strands, index, sizeof *parser->strands);
    parser->strands[index] = (struct clf_flight_strand){.thread = thread};
    return &parser->strands[index];
}

static bool is_new(struct clf_intern *seen, uint64_t runtime, uint64_t worker)
{
    uint32_t known = seen->count;
    return clf_intern(seen, (uint64_t[]){runtime, worker}, 2 * sizeof(uint64_t)) == known;
}

/* A worker that slept all along has made no ring. It gets an empty one, since it could have taken
 * work from the others. */
static void add_sleepers(struct parser *parser)
{
    struct clf_intern seen = {0};
    size_t count = parser->strands ? parser->flight->ring_count : 0;
    for (size_t i = 0; i < count; i++)
        is_new(&seen, parser->strands[i].thread.runtime, parser->strands[i].thread.worker);
    for (size_t i = 0; i < count; i++) {
        struct clf_flight_thread peer = parser->strands[i].thread;
        if (!peer.runtime || !peer.workers || !is_new(&seen, peer.runtime, UINT64_MAX))
            continue;
        peer.tid = 0;
        for (peer.worker = 0; peer.worker < peer.workers && parser->flight->ring_count < RINGS_MAX;
             peer.worker++)
            if (is_new(&seen, peer.runtime, peer.worker))
                add_strand(parser, peer);
    }
    clf_intern_deinit(&seen);
}

static void set_usage(struct clf_flight_event *event, int64_t cpu, uint64_t switches)
{
    event->usage.cpu = cpu;
    event->usage.blocks = (uint32_t)(switches >> 32);
    event->usage.preemptions = (uint32_t)switches;
}

static bool convert_wait(struct parser *parser, const struct clf_flight_record *record,
                         struct clf_flight_event *event)
{
    event->reason = record->reason;
    event->awaits = record->awaited;
    event->awaited = record->value;
    if (record->kind == CLF_FLIGHT_PARK) {
        event->detail = record->awaited;
        parser->places[event->place].is_of_park = true;
    } else {
        event->detail = record->detail;
        if (record->detail >= CLF_FLIGHT_BY_TIMER && record->value > (uint64_t)record->time)
            event->due = record->time;
    }
    return record->reason < parser->flight->reason_count && record->awaited < CLF_FLIGHT_AWAITEDS &&
           record->detail < CLF_FLIGHT_WAKERS;
}

static bool convert(struct parser *parser, const struct clf_flight_record *record,
                    struct clf_flight_event *event)
{
    *event = (struct clf_flight_event){.time = record->time,
                                       .fiber = record->fiber,
                                       .label = parser->label_indexes[record->label],
                                       .place = parser->place_indexes[record->place],
                                       .kind = record->kind};
    parser->placeless += record->kind == CLF_FLIGHT_PARK && !record->place;
    switch (record->kind) {
    case CLF_FLIGHT_RUN:
    case CLF_FLIGHT_END:
        event->place = place_of_function(parser, record->value);
        return true;
    case CLF_FLIGHT_PARK:
    case CLF_FLIGHT_WAKE:
        return convert_wait(parser, record, event);
    case CLF_FLIGHT_SPAWN:
        event->spawner = record->value;
        return true;
    case CLF_FLIGHT_YIELD:
    case CLF_FLIGHT_STEAL:
        event->detail = record->detail;
        event->other = (uint32_t)record->value;
        return record->detail < CLF_FLIGHT_YIELDS;
    case CLF_FLIGHT_USAGE:
        event->fiber = 0;
        set_usage(event, (int64_t)record->fiber, record->value);
        return is_time(event->usage.cpu);
    default:
        return record->kind < CLF_FLIGHT_KINDS;
    }
}

static bool read_records(struct parser *parser, struct clf_flight_chunk chunk,
                         struct clf_cursor *body)
{
    struct clf_flight_records_chunk ring;
    if (chunk.type != CLF_CHUNK_RECORDS)
        return true;
    if (!read_struct(body, &ring, sizeof ring) || ring.overwritten > (uint64_t)TIME_MAX / RINGS_MAX)
        return false;
    uint32_t index = clf_flight_number(&parser->serials, ring.serial);
    struct clf_flight_strand *strand = index == parser->flight->ring_count
                                           ? add_strand(parser, ring.thread)
                                           : &parser->strands[index];
    /* What came before a gap is dropped too, or a fiber would seem to have waited throughout. */
    if (ring.overwritten) {
        strand->overwritten += ring.overwritten + strand->count;
        strand->count = 0;
    }
    clf_strand_reserve(strand, clf_cursor_left(body) / sizeof(struct clf_flight_record));
    for (struct clf_flight_record record; clf_cursor_left(body) > 0; strand->count++) {
        int64_t earliest = strand->count ? strand->events[strand->count - 1].time : 0;
        if (!read_struct(body, &record, sizeof record) || !is_time(record.time) ||
            record.time < earliest || !convert(parser, &record, &strand->events[strand->count]))
            return false;
    }
    return index < RINGS_MAX;
}

static struct clf_flight_strand *strand_of(struct parser *parser, struct clf_flight_thread thread)
{
    for (size_t i = 0; i < parser->flight->ring_count; i++)
        if (parser->strands[i].thread.runtime == thread.runtime &&
            parser->strands[i].thread.tid == thread.tid)
            return &parser->strands[i];
    return add_strand(parser, thread); /* it has been in this turn since the recorder came on */
}

static struct clf_flight_event stall_of(struct parser *parser,
                                        const struct clf_flight_sighting *seen, int64_t time)
{
    return (struct clf_flight_event){
        .time = time,
        .fiber = seen->fiber,
        .label = parser->label_indexes[seen->label],
        .place = seen->stack.frames[0] ? add_place(parser, &seen->stack) : 0,
        .kind = CLF_FLIGHT_STALL,
        .detail = (uint8_t)seen->activity};
}

/* These get a strand of their own, from which the merge takes each to its turn. */
static bool add_glimpse(struct parser *parser, const struct clf_flight_sighting *seen)
{
    if (!parser->glimpses) {
        add_strand(parser, (struct clf_flight_thread){0});
        parser->glimpses = parser->flight->ring_count;
    }
    struct clf_flight_strand *strand = &parser->strands[parser->glimpses - 1];
    if (!is_time(seen->time) ||
        (strand->count && seen->time < strand->events[strand->count - 1].time))
        return false;
    clf_strand_reserve(strand, 1);
    strand->events[strand->count++] = stall_of(parser, seen, seen->time);
    return true;
}

static bool read_sighting(struct parser *parser, struct clf_flight_chunk chunk,
                          struct clf_cursor *body)
{
    struct clf_flight_sighting seen;
    if (chunk.type != CLF_CHUNK_SIGHTING)
        return true;
    if (!read_struct(body, &seen, sizeof seen) || seen.label >= NUMBERS || !is_time(seen.cpu) ||
        !seen.thread.runtime || seen.activity >= CLF_FLIGHT_ACTIVITIES ||
        parser->flight->ring_count >= RINGS_MAX)
        return false;
    if (seen.time)
        return add_glimpse(parser, &seen);
    struct clf_flight_strand *strand = strand_of(parser, seen.thread);
    const struct clf_flight_event *last = clf_strand_turn_event(strand, true);
    uint32_t label = parser->label_indexes[seen.label];
    int64_t began_by = parser->end.until ? parser->end.until - CLF_FLIGHT_LONG_TURN_NS : TIME_MAX;
    if (last &&
        (last->kind != CLF_FLIGHT_RUN || last->fiber != seen.fiber || last->time > began_by))
        return true; /* the turn ended just afterwards */
    if (!last)
        clf_strand_prepend_run(strand, parser->flight, seen.fiber, label,
                               place_of_function(parser, seen.function));
    clf_strand_reserve(strand, 2);
    int64_t until = parser->flight->until;
    strand->events[strand->count++] = stall_of(parser, &seen, until);
    if (seen.cpu) {
        strand->events[strand->count] =
            (struct clf_flight_event){.time = until, .kind = CLF_FLIGHT_USAGE};
        set_usage(&strand->events[strand->count++], seen.cpu, seen.switches);
    }
    return true;
}

static void find_bounds(struct parser *parser)
{
    struct clf_flight *flight = parser->flight;
    flight->until = parser->end.until ? parser->end.until : parser->header.started_at;
    for (const struct clf_flight_strand *strand = parser->strands;
         strand && strand < parser->strands + flight->ring_count; strand++)
        if (strand->count > 0 && strand->events[strand->count - 1].time > flight->until)
            flight->until = strand->events[strand->count - 1].time;
    int64_t from =
        parser->header.started_at > parser->end.from ? parser->header.started_at : parser->end.from;
    flight->whole_from = clf__min(from, flight->until);
}

typedef bool chunk_fn(struct parser *parser, struct clf_flight_chunk chunk,
                      struct clf_cursor *body);

/* Passes over the chunks to the end of the last. `visit` may be NULL. */
static bool for_each_chunk(struct parser *parser, struct clf_cursor *file, chunk_fn *visit,
                           const char *name, struct clf_error *error)
{
    for (struct clf_flight_chunk chunk = {0}; chunk.type != CLF_CHUNK_END;) {
        uint64_t offset = clf_cursor_offset(file);
        read_struct(file, &chunk, sizeof chunk);
        struct clf_cursor body = clf_cursor_part(file, chunk.size);
        if (file->failed)
            return clf_fail(error, "bad_input",
                            "%s is cut short or damaged: it ends in the part that begins at byte "
                            "%" PRIu64,
                            name, offset);
        if (chunk.size % 8 != 0 || (visit && (!visit(parser, chunk, &body) || body.failed)))
            return clf_fail(error, "bad_input",
                            "%s is damaged, in the part that begins at byte %" PRIu64, name,
                            offset);
    }
    return true;
}

static bool parse(struct parser *parser, const void *bytes, size_t size, const char *name,
                  struct clf_error *error)
{
    struct clf_flight_file_header *header = &parser->header;
    struct clf_cursor chunks = clf_cursor_over(bytes, size, 0), file;
    if (!read_struct(&chunks, header, sizeof *header))
        return clf_fail(error, "bad_input", "%s is cut short: it ends in its header", name);
    if (header->version != CLF_FLIGHT_VERSION)
        return clf_fail(error, "unknown_layout",
                        "%s is a flight recording of version %" PRIu32
                        ", and this command knows only %d; use the clearfiber that came with the "
                        "program's library",
                        name, header->version, CLF_FLIGHT_VERSION);
    file = chunks;
    if (!for_each_chunk(parser, &file, NULL, name, error))
        return false;
    if (clf_cursor_left(&file) > 0)
        return clf_fail(error, "bad_input", "%s is damaged: %zu bytes follow its end", name,
                        clf_cursor_left(&file));
    uint64_t checksum;
    memcpy(&checksum, file.end - sizeof checksum, sizeof checksum);
    if (checksum != clf__flight_checksum(0, bytes, size - sizeof checksum))
        return clf_fail(error, "bad_input", "%s is damaged: its checksum is wrong", name);
    if (!is_time(header->started_at) || header->wall_offset < -TIME_MAX ||
        header->wall_offset > INT64_MAX - TIME_MAX)
        return clf_fail(error, "bad_input", "%s is damaged, in its header", name);

    chunk_fn *const passes[] = {read_table, read_records, read_sighting};
    for (size_t i = 0; i < CLF_COUNT_OF(passes); i++) {
        file = chunks;
        if (!for_each_chunk(parser, &file, passes[i], name, error))
            return false;
        find_bounds(parser);
    }
    return true;
}

bool clf_flight_parse(struct clf_flight *flight, const void *bytes, size_t size, const char *name,
                      struct clf_error *error)
{
    struct parser *parser = clf_alloc(1, sizeof *parser);
    parser->flight = flight;
    flight->program = "";
    flight->labels = clf_grow(NULL, 0, sizeof *flight->labels);
    flight->labels[flight->label_count++] = "";
    flight->reasons = clf_alloc(REASONS, sizeof *flight->reasons);
    for (size_t i = 0; i < REASONS; i++)
        flight->reasons[i] = "";
    flight->reason_count = 1;
    add_place(parser, &(struct clf_flight_stack){0});

    bool succeeded = parse(parser, bytes, size, name, error);
    if (succeeded) {
        flight->pid = parser->header.pid;
        flight->wall_offset = parser->header.wall_offset;
        add_sleepers(parser);
        clf_flight_describe_rings(flight, parser->strands);
        clf_flight_merge(flight, parser->strands);
        clf_flight_name_places(flight, parser->places, &parser->space);
        if (parser->placeless)
            clf_profile_warn(&flight->profile,
                             "%" PRIu64
                             " waits have no place: the recorder keeps only the first %d "
                             "stacks that it meets",
                             parser->placeless, CLF_FLIGHT_PLACES - 1);
    }
    for (size_t i = 0; parser->strands && i < flight->ring_count; i++)
        free(parser->strands[i].events);
    free(parser->strands);
    free(parser->places);
    free(parser->function_places);
    clf__address_map_deinit(&parser->functions);
    clf__address_map_deinit(&parser->serials);
    clf_space_clear(&parser->space);
    free(parser);
    return succeeded;
}
