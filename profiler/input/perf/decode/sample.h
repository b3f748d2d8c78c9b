/* The fields whose presence and position an event's sample_type decides: those of a sample, and
 * the few (such as the id and the time) that end every other record of the kernel's. */
#ifndef CLF_INPUT_PERF_DECODE_SAMPLE_H
#define CLF_INPUT_PERF_DECODE_SAMPLE_H

#include "input/perf/decode/record.h"

/* Returns the id or the time, given its position from the event; or 0 if there is no such field,
 * or the record is too short to hold it. */
static inline uint64_t clf_perf_field(const struct clf_perf_raw_record *record, int in_sample,
                                      int from_end)
{
    struct clf_cursor body = record->body;
    if (record->type == CLF_RECORD_SAMPLE ? in_sample < 0 : from_end < 0)
        return 0;
    clf_cursor_bytes(&body, record->type == CLF_RECORD_SAMPLE
                                ? (size_t)in_sample * sizeof(uint64_t)
                                : clf_cursor_left(&body) - (size_t)from_end * sizeof(uint64_t));
    return clf_cursor_u64(&body);
}

/* Sets all of *sample but `event`. Returns false, with no error, if the fields overrun the body. */
bool clf_perf_parse_sample(const struct clf_perf_event *event,
                           const struct clf_perf_raw_record *record,
                           struct clf_perf_sample *sample);

/* Takes one of a sample's `counters`, which must not be empty, and returns its value. */
uint64_t clf_perf_next_counter(const struct clf_perf_event *event, struct clf_cursor *counters,
                               uint64_t *id);

#endif
