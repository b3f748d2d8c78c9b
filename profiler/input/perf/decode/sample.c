#include "input/perf/decode/sample.h"

enum {
    WORD = sizeof(uint64_t),
    BRANCH_SIZE = 3 * WORD,
    REGISTERS_32_BIT = 1
};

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
    return (size_t)clf_perf_count_fields(event->read_format,
                                         CLF_READ_TIME_ENABLED | CLF_READ_TIME_RUNNING);
}

/* A group is a count, the times, and each member's value, id and losses. A lone counter has the
 * times between its value and its id. */
static struct clf_cursor next_counters(const struct clf_perf_event *event, struct clf_cursor *body)
{
    size_t words =
        1 + (size_t)clf_perf_count_fields(event->read_format, CLF_READ_ID | CLF_READ_LOST);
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

/* A size, a buffer of that size, and then how many bytes of it the kernel could fill. */
static struct clf_cursor next_stack(struct clf_cursor *body)
{
    uint64_t size = clf_cursor_u64(body);
    struct clf_cursor room = clf_cursor_part(body, size);
    struct clf_cursor copied = clf_cursor_part(&room, next_if(body, size, 0));
    body->failed |= copied.failed;
    return copied;
}

/* The raw data holds the thread, the time asleep, a user callchain and a cgroup. */
static bool parse_off_cpu(struct clf_cursor raw, struct clf_perf_sample *sample)
{
    sample->mode = CLF_MISC_USER;
    sample->pid = (int32_t)clf_cursor_u32(&raw);
    sample->tid = (int32_t)clf_cursor_u32(&raw);
    sample->period = clf_cursor_u64(&raw);
    sample->chain = next_array(&raw, clf_cursor_u64(&raw), WORD);
    sample->ip = 0;
    sample->is_32_bit = false;
    sample->counters = sample->registers = sample->stack = clf_cursor_over(NULL, 0, 0);
    return !raw.failed;
}

/* Nothing after the user stack is of use here, so fields that later kernels add do no harm. */
bool clf_perf_parse_sample(const struct clf_perf_event *event,
                           const struct clf_perf_raw_record *record, struct clf_perf_sample *sample)
{
    struct clf_cursor body = record->body, none = clf_cursor_over(NULL, 0, 0);
    uint64_t type = event->sample_type;
    sample->mode = record->misc & CLF_MISC_MODE;
    next_if(&body, type & CLF_SAMPLE_IDENTIFIER, 0);
    sample->ip = next_if(&body, type & CLF_SAMPLE_IP, 0);
    uint64_t task = next_if(&body, type & CLF_SAMPLE_TID, UINT64_MAX);
    sample->pid = (int32_t)task;
    sample->tid = (int32_t)(task >> 32);
    sample->time = next_if(&body, type & CLF_SAMPLE_TIME, 0);
    clf_cursor_bytes(&body, event->bytes_before_period);
    sample->period = next_if(&body, type & CLF_SAMPLE_PERIOD, event->period);
    sample->counters = type & CLF_SAMPLE_READ ? next_counters(event, &body) : none;
    sample->chain =
        type & CLF_SAMPLE_CALLCHAIN ? next_array(&body, clf_cursor_u64(&body), WORD) : none;
    sample->raw = type & CLF_SAMPLE_RAW ? clf_cursor_part(&body, clf_cursor_u32(&body)) : none;
    if (clf_perf_has_raw_samples(event))
        return !body.failed && parse_off_cpu(sample->raw, sample);
    if (type & CLF_SAMPLE_BRANCH_STACK)
        skip_branches(event, &body);
    uint64_t abi = next_if(&body, type & CLF_SAMPLE_REGS_USER, 0);
    sample->is_32_bit = abi == REGISTERS_32_BIT;
    sample->registers = abi ? next_array(&body, event->register_count, WORD) : none;
    sample->stack = type & CLF_SAMPLE_STACK_USER ? next_stack(&body) : none;
    return !body.failed;
}
