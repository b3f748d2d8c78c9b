/* The events of a recording. An event's attributes decide which fields its records have. */
#ifndef CLF_INPUT_PERF_DECODE_EVENTS_H
#define CLF_INPUT_PERF_DECODE_EVENTS_H

#include "base/intern.h"
#include "input/perf/container/consumer.h"

/* docs/inputs.md states these. */
#define CLF_PERF_EVENTS_MAX 8192
#define CLF_PERF_IDS_MAX ((size_t)4 << 20)

/* The parts of a perf_event_attr that matter here. */
struct clf_perf_event {
    uint32_t type;
    uint64_t config, period, sample_type, read_format, flags, branch_type;
    uint64_t register_mask; /* 0 unless samples have user registers */
    uint32_t copy_size;     /* 0 unless samples have both registers and a copy of the stack */
    uint32_t max_depth;     /* of a callchain; 0 if the event leaves it to the system */

    /* Where the id and the time lie, in 64-bit words: from the start of a sample, and back from the
     * end of any other record, whose last word is 1. Each is -1 if there is no such field. */
    int id_in_sample, time_in_sample, id_from_end, time_from_end;
    uint32_t bytes_before_period; /* in a sample: the unused fields that follow the time */
    uint32_t register_count;

    /* For an event of our own recorder; see own_format.h. Otherwise they are zero. */
    uint8_t own_version;
    uint32_t own_copy_size;
    bool is_own_sleep;

    const char *name; /* or NULL, if the recording has given none so far */
    bool is_off_cpu;  /* it is that of `perf record --off-cpu`, which only its name shows */
};

/* A zeroed table is empty. An event has many ids: one for each CPU or thread it was opened on. */
struct clf_perf_events {
    struct clf_perf_event *all;
    uint32_t count;
    struct clf_intern ids, names;
    uint32_t *event_of_id; /* by the id's number in `ids` */
};

/* `attr` is a perf_event_attr of any version, and `ids` an array of 64-bit ids. */
bool clf_perf_add_event(struct clf_perf_events *events, const struct clf_perf_errors *errors,
                        struct clf_cursor attr, struct clf_cursor ids);

/* Does nothing for CLF_PERF_NO_EVENT or an empty name. */
void clf_perf_name_event(struct clf_perf_events *events, uint32_t event, const char *name);

/* Returns CLF_PERF_NO_EVENT for an id that no event has. */
uint32_t clf_perf_event_of_id(const struct clf_perf_events *events, uint64_t id);

void clf_perf_events_deinit(struct clf_perf_events *events);

/* How many of `fields` are `present`, where both are bits of a sample_type or a read_format. */
static inline int clf_perf_count_fields(uint64_t present, uint64_t fields)
{
    return __builtin_popcountll(present & fields);
}

/* Whether its samples' thread, period and callchain are in their raw data. Newer perf emits off-CPU
 * samples from BPF, and the usual fields then describe only that call. */
static inline bool clf_perf_has_raw_samples(const struct clf_perf_event *event)
{
    return event->is_off_cpu && (event->sample_type & CLF_SAMPLE_RAW);
}

/* Whether its user stacks are in the processor's last branch records, and nowhere better. */
static inline bool clf_perf_has_lbr_call_graph(const struct clf_perf_event *event)
{
    return (event->sample_type & CLF_SAMPLE_BRANCH_STACK) &&
           (event->branch_type & CLF_BRANCH_CALL_STACK) && !event->copy_size;
}

#endif
