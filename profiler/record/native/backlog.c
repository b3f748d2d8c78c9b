#include "record/native/backlog.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    WORD = sizeof(uint64_t),
    /* In words, by CLF_SAMPLE_HEAD: from a sample's start, and from any other record's end. */
    ID_AT = 1,
    TIME_AT = 4,
    CHAIN_AT = 7,
    TIME_FROM_END = 3,
};

void clf_backlog_init(struct clf_backlog *backlog, struct clf_rings *rings,
                      const struct clf_perf_events *events)
{
    *backlog = (struct clf_backlog){.rings = rings, .events = events};
    pthread_mutex_init(&backlog->lock, NULL);
    pthread_cond_init(&backlog->changed, NULL);
}

void clf_backlog_deinit(struct clf_backlog *backlog)
{
    free(backlog->drained.records);
    free(backlog->published.records);
    free(backlog->sorted.records);
    pthread_cond_destroy(&backlog->changed);
    pthread_mutex_destroy(&backlog->lock);
}

static void push(struct clf_queue *queue, struct clf_queued_record *record)
{
    queue->records = clf_grow(queue->records, queue->count, sizeof record);
    queue->records[queue->count++] = record;
}

static void move_all(struct clf_queue *to, struct clf_queue *from)
{
    for (size_t i = 0; i < from->count; i++)
        push(to, from->records[i]);
    from->count = 0;
}

static uint64_t word_at(const struct clf_ring *ring, uint64_t position)
{
    uint64_t word;
    clf_ring_read(ring, position, &word, sizeof word);
    return word;
}

static struct clf_queued_record *copy_record(const struct clf_ring *ring, uint64_t at, size_t size)
{
    struct clf_queued_record *record = clf_resize(NULL, 1, sizeof *record + size);
    record->size = size;
    clf_ring_read(ring, at, record->bytes, size);
    return record;
}

/* A sample ends with the size of the room for the copy, that room, and the size that was filled. */
static struct clf_queued_record *copy_sample(const struct clf_ring *ring, uint64_t at,
                                             struct perf_event_header header, size_t registers)
{
    size_t abi_at = (CHAIN_AT + 1 + word_at(ring, at + CHAIN_AT * WORD)) * WORD;
    size_t room_at = abi_at + WORD + (word_at(ring, at + abi_at) ? registers * WORD : 0);
    uint64_t filled = word_at(ring, at + header.size - WORD), room = (filled + 7) & ~UINT64_C(7);
    size_t size = room_at + WORD + (room ? room + WORD : 0);
    if (size >= header.size)
        return copy_record(ring, at, header.size);
    struct clf_queued_record *record = copy_record(ring, at, size);
    header.size = (uint16_t)size;
    memcpy(record->bytes, &header, sizeof header);
    memcpy(record->bytes + room_at, &room, WORD);
    memcpy(record->bytes + size - WORD, &filled, WORD);
    return record;
}

static void take_record(struct clf_backlog *backlog, struct clf_ring *ring, uint64_t at,
                        struct perf_event_header header)
{
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    uint64_t id = word_at(ring, at + (is_sample ? ID_AT * WORD : header.size - WORD));
    uint32_t event = clf_perf_event_of_id(backlog->events, id);
    if (event == CLF_PERF_NO_EVENT)
        return; /* from an attempt to attach that was given up */
    /* The other records are small, and every later sample may depend on them. */
    if (atomic_load(&backlog->bytes) > CLF_BACKLOG_BYTES_MAX * (is_sample ? 1 : 2)) {
        backlog->dropped++;
        return;
    }
    struct clf_queued_record *record =
        is_sample ? copy_sample(ring, at, header, backlog->events->all[event].register_count)
                  : copy_record(ring, at, header.size);
    /* A loss is reported when it is over, and is put in order where it began. */
    if (header.type != PERF_RECORD_LOST)
        ring->last_time =
            word_at(ring, at + (is_sample ? TIME_AT * WORD : header.size - TIME_FROM_END * WORD));
    record->time = ring->last_time;
    record->arrival = backlog->arrivals++;
    if (record->time > backlog->latest)
        backlog->latest = record->time;
    atomic_fetch_add(&backlog->bytes, sizeof *record + record->size);
    backlog->drained_bytes += record->size;
    push(&backlog->drained, record);
}

void clf_backlog_drain(struct clf_backlog *backlog)
{
    for (size_t i = 0; i < backlog->rings->count; i++) {
        struct clf_ring *ring = &backlog->rings->all[i];
        /* Acquire: the records are written before the head moves past them. */
        uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        struct perf_event_header header;
        for (uint64_t tail = ring->control->data_tail; tail < head; tail += header.size) {
            clf_ring_read(ring, tail, &header, sizeof header);
            take_record(backlog, ring, tail, header);
            /* Release: the record is read before the kernel may overwrite it. */
            __atomic_store_n(&ring->control->data_tail, tail + header.size, __ATOMIC_RELEASE);
        }
    }
}

/* Reports the dropped records as the kernel reports its own, but with the id 0. */
static void queue_loss(struct clf_backlog *backlog)
{
    const struct {
        struct perf_event_header header;
        uint64_t id, count, ending[4];
    } loss = {.header = {PERF_RECORD_LOST, 0, sizeof loss}, .count = backlog->dropped};
    struct clf_queued_record *record = clf_alloc(1, sizeof *record + sizeof loss);
    *record = (struct clf_queued_record){backlog->latest, backlog->arrivals++, sizeof loss};
    memcpy(record->bytes, &loss, sizeof loss);
    atomic_fetch_add(&backlog->bytes, sizeof *record + record->size);
    push(&backlog->drained, record);
    backlog->dropped = 0;
}

void clf_backlog_publish(struct clf_backlog *backlog, bool is_last)
{
    uint64_t horizon = is_last ? UINT64_MAX : backlog->latest;
    clf_backlog_drain(backlog);
    if (backlog->dropped)
        queue_loss(backlog);
    backlog->drained_bytes = 0;
    pthread_mutex_lock(&backlog->lock);
    move_all(&backlog->published, &backlog->drained);
    backlog->horizon = horizon;
    backlog->has_news = true;
    backlog->is_closed = is_last;
    pthread_mutex_unlock(&backlog->lock);
    pthread_cond_signal(&backlog->changed);
}

static int compare_records(const void *left, const void *right)
{
    const struct clf_queued_record *a = *(struct clf_queued_record *const *)left;
    const struct clf_queued_record *b = *(struct clf_queued_record *const *)right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

bool clf_backlog_deliver(struct clf_backlog *backlog,
                         void (*take)(void *context, const struct clf_queued_record *record),
                         void *context)
{
    struct clf_queue *sorted = &backlog->sorted;
    pthread_mutex_lock(&backlog->lock);
    while (!backlog->has_news)
        pthread_cond_wait(&backlog->changed, &backlog->lock);
    backlog->has_news = false;
    move_all(sorted, &backlog->published);
    uint64_t horizon = backlog->horizon;
    bool goes_on = !backlog->is_closed;
    pthread_mutex_unlock(&backlog->lock);

    if (sorted->count > 1)
        qsort(sorted->records, sorted->count, sizeof *sorted->records, compare_records);
    size_t kept = 0;
    for (size_t i = 0; i < sorted->count; i++) {
        struct clf_queued_record *record = sorted->records[i];
        if (record->time > horizon) {
            sorted->records[kept++] = record;
            continue;
        }
        take(context, record);
        atomic_fetch_sub(&backlog->bytes, sizeof *record + record->size);
        free(record);
    }
    sorted->count = kept;
    return goes_on;
}
