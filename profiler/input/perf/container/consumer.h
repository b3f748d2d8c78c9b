/* What the container hands to the layer above it: runs of bytes, whose meaning it does not know. */
#ifndef CLF_INPUT_PERF_CONTAINER_CONSUMER_H
#define CLF_INPUT_PERF_CONTAINER_CONSUMER_H

#include "base/cursor.h"
#include "input/perf/container/errors.h"
#include "input/perf/container/format.h"

/* In place of an event's index. */
#define CLF_PERF_NO_EVENT UINT32_MAX

struct clf_perf_raw_record {
    uint32_t type;
    uint16_t misc;
    struct clf_cursor body;
    uint64_t offset; /* for messages: its own, or that of the compressed record around it */
};

/* The bytes last only for the call. A function that returns false stops the reading. */
struct clf_perf_consumer {
    void *context;
    /* These two get the sections of a file. A pipe has records in their place. */
    bool (*take_event)(void *context, struct clf_cursor attr, struct clf_cursor ids);
    bool (*take_feature)(void *context, uint64_t feature, struct clf_cursor section);
    bool (*wants_feature)(uint64_t feature);
    /* Finds the event and the time of a record that must be put in order; a time of 0 means none.
     * If this is NULL, records come in the file's order. */
    bool (*identify)(void *context, const struct clf_perf_raw_record *record, uint32_t *event,
                     uint64_t *time);
    /* `event` is what `identify` found, or CLF_PERF_NO_EVENT. If this is NULL, the records are
     * not read. */
    bool (*take_record)(void *context, const struct clf_perf_raw_record *record, uint32_t event);
};

/* Takes a record. If its size is less than a header, or more than there is, `bytes` fails. */
static inline struct clf_perf_raw_record clf_perf_next_record(struct clf_cursor *bytes)
{
    struct clf_perf_raw_record record;
    record.offset = clf_cursor_offset(bytes);
    record.type = clf_cursor_u32(bytes);
    record.misc = clf_cursor_u16(bytes);
    uint64_t size = clf_cursor_u16(bytes);
    record.body = clf_cursor_part(bytes, size - CLF_PERF_RECORD_HEADER_SIZE);
    return record;
}

/* Fails if a read has run past the end of the record's body. */
static inline bool clf_perf_record_fits(const struct clf_perf_errors *errors,
                                        const struct clf_perf_raw_record *record)
{
    return !record->body.failed ||
           clf_perf_corrupt(errors, record->offset, "a record is too short for its type");
}

#endif
