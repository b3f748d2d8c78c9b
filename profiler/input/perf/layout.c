/* Where a record's fields lie, which each event's sample_type decides. */
#include "input/perf/recording.h"

enum {
    WORD = sizeof(uint64_t),
    BRANCH_SIZE = 3 * WORD,
    REGISTERS_32_BIT = 1
};

static int words_among(uint64_t present, uint64_t fields)
{
    return __builtin_popcountll(present & fields);
}

void clf_perf_locate_fields(struct clf_perf_event *event)
{
    uint64_t type = event->sample_type;
    const uint64_t before_time = CLF_SAMPLE_IDENTIFIER | CLF_SAMPLE_IP | CLF_SAMPLE_TID;
    const uint64_t after_id = CLF_SAMPLE_STREAM_ID | CLF_SAMPLE_CPU | CLF_SAMPLE_IDENTIFIER;
    event->id_in_sample = event->time_in_sample = event->id_from_end = event->time_from_end = -1;
    if (type & CLF_SAMPLE_IDENTIFIER) {
        event->id_in_sample = 0;
        event->id_from_end = 1;
    } else if (type & CLF_SAMPLE_ID) {
        event->id_in_sample = words_among(type, before_time | CLF_SAMPLE_TIME | CLF_SAMPLE_ADDR);
        event->id_from_end = 1 + words_among(type, after_id);
    }
    if (type & CLF_SAMPLE_TIME) {
        event->time_in_sample = words_among(type, before_time);
        event->time_from_end = 1 + words_among(type, CLF_SAMPLE_ID | after_id);
    }
    if (!(event->flags & CLF_ATTR_SAMPLE_ID_ALL))
        event->id_from_end = event->time_from_end = -1;
}

/* Returns 0 if there is no such field, or the record is too short to hold it. */
static inline uint64_t field(const struct clf_perf_record *record, int in_sample, int from_end)
{
    struct clf_cursor body = record->body;
    if (record->type == CLF_RECORD_SAMPLE ? in_sample < 0 : from_end < 0)
        return 0;
    clf_cursor_bytes(&body, record->type == CLF_RECORD_SAMPLE
                                ? (size_t)in_sample * WORD
                                : clf_cursor_left(&body) - (size_t)from_end * WORD);
    return clf_cursor_u64(&body);
}

bool clf_perf_identify(struct clf_perf_recording *recording, const struct clf_perf_record *record,
                       uint32_t *event, uint64_t *time)
{
    const struct clf_perf_events *events = &recording->events;
    *event = CLF_PERF_NONE;
    *time = 0;
    if (events->count == 0)
        return record->type != CLF_RECORD_SAMPLE ||
               clf_perf_corrupt(recording, record->offset, "a sample comes before any event");
    const struct clf_perf_event *first = events->all;
    /* The records that perf makes up have the first event's layout, and the id 0. */
    uint64_t id = events->count > 1 ? field(record, first->id_in_sample, first->id_from_end) : 0;
    *event = id ? clf_perf_event_of_id(events, id) : 0;
    /* Samples must not overtake mappings that have no times. */
    if (*event != CLF_PERF_NONE && (first->flags & CLF_ATTR_SAMPLE_ID_ALL))
        *time = field(record, first[*event].time_in_sample, first[*event].time_from_end);
    return true;
}

static inline struct clf_cursor next_array(struct clf_cursor *body, uint64_t count, size_t size)
{
    /* No record holds 2^16 of anything, so this neither overflows nor lets a bad count pass. */
    return clf_cursor_part(body, count <= UINT16_MAX ? count * size : UINT64_MAX);
}

static inline uint64_t next_if(struct clf_cursor *body, uint64_t is_present, uint64_t otherwise)
{
    return is_present ? clf_cursor_u64(body) : otherwise;
}

static size_t time_words(const struct clf_perf_event *event)
{
    return (size_t)words_among(event->read_format, CLF_READ_TIME_ENABLED | CLF_READ_TIME_RUNNING);
}

/* A group is a count, the times, and each member's value, id and losses. A lone counter has the
 * times between its value and its id. */
static struct clf_cursor next_counters(const struct clf_perf_event *event, struct clf_cursor *body)
{
    size_t words = 1 + (size_t)words_among(event->read_format, CLF_READ_ID | CLF_READ_LOST);
    if (!(event->read_format & CLF_READ_GROUP))
        return next_array(body, words + time_words(event), WORD);
    uint64_t count = clf_cursor_u64(body);
    clf_cursor_array(body, time_words(event), WORD);
    return next_array(body, count, words * WORD);
}

uint64_t clf_perf_next_counter(const struct clf_perf_event *event, struct clf_cursor *counters,
                               uint64_t *id)
{
    uint64_t value = clf_cursor_u64(counters);
    if (!(event->read_format & CLF_READ_GROUP))
        clf_cursor_array(counters, time_words(event), WORD);
    *id = next_if(counters, event->read_format & CLF_READ_ID, 0);
    next_if(counters, event->read_format & CLF_READ_LOST, 0);
    return value;
}

static void skip_branches(const struct clf_perf_event *event, struct clf_cursor *body)
{
    uint64_t count = clf_cursor_u64(body);
    next_if(body, event->branch_type & CLF_BRANCH_HW_INDEX, 0);
    clf_cursor_array(body, count,
                     BRANCH_SIZE + (event->branch_type & CLF_BRANCH_COUNTERS ? WORD : 0));
}

/* The room that was asked for, and then how much of it the kernel could fill. */
static struct clf_cursor next_stack(struct clf_cursor *body)
{
    uint64_t size = clf_cursor_u64(body);
    struct clf_cursor room = clf_cursor_part(body, size);
    struct clf_cursor copied = clf_cursor_part(&room, next_if(body, size, 0));
    body->failed |= copied.failed;
    return copied;
}

/* Nothing after the user stack is of use here, so fields that later kernels add do no harm. */
bool clf_perf_parse_sample(struct clf_perf_recording *recording, const struct clf_perf_event *event,
                           const struct clf_perf_record *record, struct clf_perf_sample *sample)
{
    struct clf_cursor body = record->body, none = clf_cursor_over(NULL, 0, 0);
    uint64_t type = event->sample_type;
    next_if(&body, type & CLF_SAMPLE_IDENTIFIER, 0);
    sample->ip = next_if(&body, type & CLF_SAMPLE_IP, 0);
    uint64_t task = next_if(&body, type & CLF_SAMPLE_TID, UINT64_MAX);
    sample->pid = (int32_t)task;
    sample->tid = (int32_t)(task >> 32);
    sample->time = next_if(&body, type & CLF_SAMPLE_TIME, 0);
    next_if(&body, type & CLF_SAMPLE_ADDR, 0);
    next_if(&body, type & CLF_SAMPLE_ID, 0);
    next_if(&body, type & CLF_SAMPLE_STREAM_ID, 0);
    next_if(&body, type & CLF_SAMPLE_CPU, 0);
    sample->period = next_if(&body, type & CLF_SAMPLE_PERIOD, event->period);
    sample->counters = type & CLF_SAMPLE_READ ? next_counters(event, &body) : none;
    sample->chain =
        type & CLF_SAMPLE_CALLCHAIN ? next_array(&body, clf_cursor_u64(&body), WORD) : none;
    if (type & CLF_SAMPLE_RAW)
        clf_cursor_bytes(&body, clf_cursor_u32(&body));
    if (type & CLF_SAMPLE_BRANCH_STACK)
        skip_branches(event, &body);
    uint64_t abi = next_if(&body, type & CLF_SAMPLE_REGS_USER, 0);
    sample->is_32_bit = abi == REGISTERS_32_BIT;
    sample->registers =
        abi ? next_array(&body, (size_t)__builtin_popcountll(event->register_mask), WORD) : none;
    sample->stack = type & CLF_SAMPLE_STACK_USER ? next_stack(&body) : none;
    return !body.failed ||
           clf_perf_corrupt(recording, record->offset, "a sample's fields overrun its record");
}
