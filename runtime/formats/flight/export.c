#include "formats/flight/export.h"

#include <stdlib.h>

enum {
    RINGS_MAX = 1 << 16
};

struct part {
    const void *bytes;
    size_t size;
};

static bool fetch(const struct clf_census *census, uint64_t address, void *into, size_t size)
{
    return size == 0 || census->read(census->context, address, into, size) == size;
}

static void put(struct clf_flight_export *export, const void *words, size_t size)
{
    export->checksum = clf__flight_checksum(export->checksum, words, size);
    if (size > 0)
        export->write(export->context, words, size);
}

/* The size of `fixed` is a multiple of 8. */
static void put_chunk(struct clf_flight_export *export, enum clf_flight_chunk_type type,
                      uint32_t number, struct part fixed, struct part rest)
{
    size_t odd = rest.size % 8;
    struct clf_flight_chunk chunk = {type, number, fixed.size + (rest.size + 7) / 8 * 8};
    put(export, &chunk, sizeof chunk);
    put(export, fixed.bytes, fixed.size);
    put(export, rest.bytes, rest.size - odd);
    if (odd) {
        uint64_t last = 0;
        memcpy(&last, (const char *)rest.bytes + rest.size - odd, odd);
        put(export, &last, sizeof last);
    }
}

static void put_text(struct clf_flight_export *export, enum clf_flight_chunk_type type,
                     uint32_t number, const char *text)
{
    put_chunk(export, type, number, (struct part){0}, (struct part){text, strlen(text) + 1});
}

/* The kernel may copy a struct's words in any order, so those that change are read one by one. */
static uint64_t read_word(const struct clf_flight_export *export, uint64_t address)
{
    uint64_t word = 0;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    fetch(export->census, address, &word, sizeof word);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return word;
}

/* Adds a number to the set. Returns false if it is 0, or was there. */
static bool is_new(uint64_t *set, uint16_t number)
{
    uint64_t bit = UINT64_C(1) << number % 64;
    if (number == 0 || set[number / 64] & bit)
        return false;
    set[number / 64] |= bit;
    return true;
}

static void put_place(struct clf_flight_export *export, uint32_t number)
{
    struct clf_flight_stack stack;
    if (number < CLF_FLIGHT_PLACES &&
        fetch(export->census, export->state.places + number * sizeof stack, &stack, sizeof stack))
        put_chunk(export, CLF_CHUNK_PLACE, number, (struct part){&stack, sizeof stack},
                  (struct part){0});
    else
        export->is_incomplete = true;
}

static void put_label(struct clf_flight_export *export, uint32_t number)
{
    const struct clf_census *census = export->census;
    const struct clf_flight_state *state = &export->state;
    char text[CLF_FLIGHT_LABEL_SIZE] = "";
    uint64_t label = number == state->label_count ? state->last_label : 0;
    if (number < state->label_count)
        label = read_word(export, state->labels + (number - 1) * sizeof label);
    if (label && fetch(census, label + CLF_ENTRY(census, label_text), text, sizeof text - 1))
        put_text(export, CLF_CHUNK_LABEL, number, text);
    else
        export->is_incomplete = true;
}

uint16_t clf__flight_find_label(const struct clf_flight_export *export, uint64_t address)
{
    const struct clf_flight_state *state = &export->state;
    uint64_t labels[512] = {0};
    if (!address || state->label_count > UINT16_MAX)
        return 0;
    if (address == state->last_label)
        return (uint16_t)state->label_count;
    for (size_t i = 0, room = sizeof labels / sizeof *labels; i + 1 < state->label_count; i++) {
        size_t left = state->label_count - 1 - i;
        if (i % room == 0 && !fetch(export->census, state->labels + i * sizeof *labels, labels,
                                    (left < room ? left : room) * sizeof *labels))
            break;
        if (labels[i % room] == address)
            return (uint16_t)(i + 1);
    }
    return 0;
}

bool clf__flight_read_state(const struct clf_census *census, struct clf_flight_state *state)
{
    return fetch(census, CLF_ENTRY(census, flight), state, sizeof *state);
}

void clf__flight_export_begin(struct clf_flight_export *export,
                              const struct clf_flight_state *state)
{
    struct clf_flight_file_header header = {.version = CLF_FLIGHT_VERSION,
                                            .pid = state->pid,
                                            .started_at = state->started_at,
                                            .wall_offset = state->wall_offset};
    memcpy(header.magic, CLF_FLIGHT_MAGIC, sizeof header.magic);
    memcpy(&export->state, state, sizeof *state);
    put(export, &header, sizeof header);
}

/* Where the count of a ring's records that have been dealt with is kept; or NULL. */
static uint64_t *progress_of(struct clf_flight_export *export, uint64_t serial)
{
    uint32_t count = export->serials.count, index = clf__address_map_find(&export->serials, serial);
    if (index != CLF_NO_INDEX)
        return &export->next_records[index];
    uint64_t *more = realloc(export->next_records, ((size_t)count + 1) * sizeof *more);
    if (!more)
        return NULL;
    export->next_records = more;
    more[count] = 0;
    return clf__address_map_add(&export->serials, serial) == count ? &more[count] : NULL;
}

static bool make_room(struct clf_flight_export *export, size_t count)
{
    if (count > export->copy_capacity || !export->copy) {
        free(export->copy);
        export->copy = calloc(count + 1, sizeof *export->copy);
        export->copy_capacity = count;
    }
    return export->copy;
}

/* The slot at `head` may be half written, so a ring holds one record less than its capacity. */
static uint64_t oldest_held(uint64_t head, uint64_t capacity)
{
    return head < capacity ? 0 : head - capacity + 1;
}

static bool copy_records(struct clf_flight_export *export,
                         const struct clf_flight_ring_header *ring, uint64_t first, size_t count)
{
    const size_t size = sizeof *export->copy;
    size_t slot = first % ring->capacity, to_end = ring->capacity - slot;
    size_t before_wrap = count < to_end ? count : to_end;
    return fetch(export->census, ring->records + slot * size, export->copy, before_wrap * size) &&
           fetch(export->census, ring->records, export->copy + before_wrap,
                 (count - before_wrap) * size);
}

/* How many records come before `from`. A turn that spans that time is not among them, and nor is
 * the USAGE before that turn. */
static size_t count_unwanted(const struct clf_flight_record *records, size_t count, int64_t from)
{
    size_t unwanted = 0;
    while (unwanted < count && records[unwanted].time < from)
        unwanted++;
    bool is_in_turn = false;
    for (size_t i = unwanted; i-- > 0;) {
        uint8_t kind = records[i].kind;
        is_in_turn |= kind == CLF_FLIGHT_RUN;
        if (is_in_turn ? kind == CLF_FLIGHT_USAGE || i == 0 : clf__flight_ends_turn(kind))
            return is_in_turn ? i : unwanted;
    }
    return unwanted;
}

static void put_records(struct clf_flight_export *export, struct clf_flight_records_chunk chunk,
                        const struct clf_flight_record *records, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (is_new(export->written_places, records[i].place))
            put_place(export, records[i].place);
        if (is_new(export->written_labels, records[i].label))
            put_label(export, records[i].label);
    }
    put_chunk(export, CLF_CHUNK_RECORDS, 0, (struct part){&chunk, sizeof chunk},
              (struct part){records, count * sizeof *records});
}

/* Returns the address of the next ring. */
static uint64_t export_ring(struct clf_flight_export *export, uint64_t address, int64_t until)
{
    struct clf_flight_ring_header ring;
    uint64_t serial_at = address + offsetof(struct clf_flight_ring_header, serial);
    uint64_t head_at = address + offsetof(struct clf_flight_ring_header, head);
    uint64_t serial = read_word(export, serial_at), head = read_word(export, head_at);
    if (!fetch(export->census, address, &ring, sizeof ring)) {
        export->is_incomplete = true;
        return 0;
    }
    if (!serial || ring.session != export->state.session)
        return ring.next;
    if (ring.capacity - 1 >= CLF_FLIGHT_RECORDS_MAX) {
        export->is_incomplete = true;
        return ring.next;
    }
    uint64_t *progress = progress_of(export, serial), first = oldest_held(head, ring.capacity);
    if (progress && first < *progress)
        first = *progress < head ? *progress : head;
    size_t count = head - first;
    if (!progress || !make_room(export, count)) {
        export->lacks_memory = true;
        return 0;
    }
    bool was_copied = copy_records(export, &ring, first, count);
    uint64_t intact_from = oldest_held(read_word(export, head_at), ring.capacity);
    if (read_word(export, serial_at) != serial)
        return ring.next;
    if (!was_copied) {
        export->is_incomplete = true;
        return ring.next;
    }

    size_t torn = intact_from <= first ? 0 : intact_from < head ? intact_from - first : count;
    const struct clf_flight_record *records = export->copy + torn;
    first += torn;
    count -= torn;
    while (count > 0 && records[count - 1].time > until)
        count--;
    bool lacks_none = first < *progress || (count > 0 && records[0].time < export->from);
    size_t unwanted = count_unwanted(records, count, export->from);
    put_records(
        export,
        (struct clf_flight_records_chunk){serial, ring.thread, lacks_none ? 0 : first - *progress},
        records + unwanted, count - unwanted);
    *progress = first + count;
    return ring.next;
}

void clf__flight_export_records(struct clf_flight_export *export, int64_t until)
{
    uint64_t ring = read_word(export, CLF_ENTRY(export->census, flight) +
                                          offsetof(struct clf_flight_state, rings));
    struct clf_address_map seen = {0};
    for (uint32_t count = 0; ring; count++) {
        uint32_t index = clf__address_map_add(&seen, ring);
        export->lacks_memory |= index == CLF_NO_INDEX;
        if (index != count || count == RINGS_MAX) {
            export->is_incomplete = true;
            break;
        }
        ring = export_ring(export, ring, until);
    }
    clf__address_map_deinit(&seen);
}

void clf__flight_export_sighting(struct clf_flight_export *export,
                                 const struct clf_flight_sighting *sighting)
{
    if (is_new(export->written_labels, (uint16_t)sighting->label))
        put_label(export, sighting->label);
    put_chunk(export, CLF_CHUNK_SIGHTING, 0, (struct part){sighting, sizeof *sighting},
              (struct part){0});
}

void clf__flight_export_mapping(struct clf_flight_export *export,
                                struct clf_flight_mapping_chunk range, const char *path,
                                const char *build_id)
{
    size_t path_size = strlen(path) + 1, id_size = strlen(build_id) + 1;
    char *texts = malloc(path_size + id_size);
    if (texts) {
        memcpy(texts, path, path_size);
        memcpy(texts + path_size, build_id, id_size);
        put_chunk(export, CLF_CHUNK_MAPPING, 0, (struct part){&range, sizeof range},
                  (struct part){texts, path_size + id_size});
    }
    export->lacks_memory |= !texts;
    free(texts);
}

void clf__flight_export_end(struct clf_flight_export *export, const char *program, int64_t until)
{
    for (uint32_t number = 1; number < CLF_CENSUS_REASONS; number++)
        if (*export->census->reasons[number])
            put_text(export, CLF_CHUNK_REASON, number, export->census->reasons[number]);
    put_text(export, CLF_CHUNK_PROGRAM, 0, program);

    struct clf_flight_end_chunk end = {.from = export->from, .until = until};
    put(export, &(struct clf_flight_chunk){CLF_CHUNK_END, 0, sizeof end},
        sizeof(struct clf_flight_chunk));
    put(export, &end, offsetof(struct clf_flight_end_chunk, checksum));
    end.checksum = export->checksum;
    put(export, &end.checksum, sizeof end.checksum);
}

void clf__flight_export_deinit(struct clf_flight_export *export)
{
    clf__address_map_deinit(&export->serials);
    free(export->next_records);
    free(export->copy);
}
