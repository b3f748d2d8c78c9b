/* Cuts the data into records, and sends each to the part that understands it. */
#include "input/perf/recording.h"

enum {
    UPDATE_NAME = 2
};

uint8_t *clf_perf_feed_room(struct clf_perf_recording *recording, struct clf_perf_feed *feed,
                            size_t *size)
{
    struct clf_perf_block *old = feed->block;
    if (!old || feed->filled == CLF_PERF_BLOCK_SIZE) {
        /* What is left is less than a record, and so less than a quarter of a block. */
        feed->block = clf_perf_block_take(&recording->order);
        feed->block->offset = feed->offset;
        feed->block->is_inflated = feed->is_inflated;
        feed->filled -= feed->parsed;
        if (old)
            memcpy(feed->block->bytes, old->bytes + feed->parsed, feed->filled);
        feed->parsed = 0;
        clf_perf_block_release(&recording->order, old);
    }
    *size = CLF_PERF_BLOCK_SIZE - feed->filled;
    return feed->block->bytes + feed->filled;
}

static bool fits(struct clf_perf_recording *recording, const struct clf_perf_record *record)
{
    return !record->body.failed ||
           clf_perf_corrupt(recording, record->offset, "a record is too short for its type");
}

static void add_saturating(uint64_t *sum, uint64_t amount)
{
    const uint64_t most = UINT64_C(1) << 48;
    *sum = amount < most - *sum ? *sum + amount : most;
}

static bool read_lost(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    uint32_t event;
    uint64_t time;
    if (!clf_perf_identify(recording, &record, &event, &time))
        return false;
    if (record.type == CLF_RECORD_LOST) {
        clf_cursor_u64(&record.body); /* id */
        add_saturating(&recording->lost_in_ring, clf_cursor_u64(&record.body));
    } else if (!(record.misc & CLF_MISC_LOST_BY_FILTER)) {
        /* The kernel's have times; the summary that perf writes at the end has none. */
        add_saturating(time ? &recording->lost_in_hardware : &recording->lost_in_summary,
                       clf_cursor_u64(&record.body));
    }
    return fits(recording, &record);
}

static bool read_attr(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    struct clf_cursor start = record.body;
    clf_cursor_u32(&start); /* type */
    uint32_t size = clf_cursor_u32(&start);
    struct clf_cursor attr = clf_cursor_part(&record.body, size ? size : CLF_PERF_ATTR_SIZE_MIN);
    return fits(recording, &record) && clf_perf_add_event(recording, attr, record.body);
}

static bool read_event_update(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    uint64_t kind = clf_cursor_u64(&record.body);
    uint32_t event = clf_perf_event_of_id(&recording->events, clf_cursor_u64(&record.body));
    const char *name = kind == UPDATE_NAME ? clf_cursor_string(&record.body) : "";
    if (event != CLF_PERF_NONE && *name)
        recording->events.all[event].name = clf_profile_string(recording->profile, name);
    return fits(recording, &record);
}

static bool read_feature(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    uint64_t feature = clf_cursor_u64(&record.body);
    return fits(recording, &record) && clf_perf_read_feature(recording, feature, record.body);
}

static bool skip_payload(struct clf_perf_recording *recording, struct clf_perf_feed *feed,
                         struct clf_perf_record record)
{
    bool is_trace = record.type == CLF_RECORD_AUXTRACE;
    feed->payload_left = is_trace ? clf_cursor_u64(&record.body) : clf_cursor_u32(&record.body);
    recording->has_trace |= is_trace;
    return fits(recording, &record);
}

static void skip(struct clf_perf_recording *recording, uint32_t type)
{
    bool is_known = (type > 0 && type <= CLF_RECORD_LAST_OF_KERNEL) ||
                    (type >= CLF_RECORD_FIRST_OF_PERF && type <= CLF_RECORD_LAST_OF_PERF);
    if (!is_known && recording->unknown_records++ == 0)
        recording->first_unknown_type = type;
}

bool clf_perf_deliver(struct clf_perf_recording *recording, const struct clf_perf_record *record,
                      uint32_t event)
{
    if (record->type == CLF_RECORD_SAMPLE)
        return clf_perf_read_sample(recording, record, event);
    switch (record->type) {
    case CLF_RECORD_CALLCHAIN_DEFERRED:
        return clf_perf_read_deferred(recording, *record, event);
    case CLF_RECORD_COMM:
        return clf_perf_read_comm(recording, *record);
    case CLF_RECORD_FORK:
        return clf_perf_read_fork(recording, *record);
    case CLF_RECORD_EXIT:
        return clf_perf_read_exit(recording, *record);
    case CLF_RECORD_KSYMBOL:
        return clf_perf_read_ksymbol(recording, *record);
    default:
        return clf_perf_read_mmap(recording, *record);
    }
}

static bool put_in_order(struct clf_perf_recording *recording, struct clf_perf_feed *feed,
                         const struct clf_perf_record *record)
{
    uint32_t event;
    uint64_t time;
    if (!clf_perf_identify(recording, record, &event, &time))
        return false;
    if (time == 0 || time == UINT64_MAX)
        return clf_perf_deliver(recording, record, event);
    if (time < recording->order.released_until && recording->order.overflowed &&
        record->type != CLF_RECORD_SAMPLE)
        recording->order.late++;
    return clf_perf_hold(recording, feed->block, feed->parsed, event, time);
}

static bool handle(struct clf_perf_recording *recording, struct clf_perf_feed *feed,
                   const struct clf_perf_record *record)
{
    switch (record->type) {
    case CLF_RECORD_SAMPLE:
    case CLF_RECORD_CALLCHAIN_DEFERRED:
    case CLF_RECORD_COMM:
    case CLF_RECORD_FORK:
    case CLF_RECORD_EXIT:
    case CLF_RECORD_KSYMBOL:
    case CLF_RECORD_MMAP:
    case CLF_RECORD_MMAP2:
        return put_in_order(recording, feed, record);
    case CLF_RECORD_FINISHED_ROUND:
        return clf_perf_end_round(recording);
    case CLF_RECORD_LOST:
    case CLF_RECORD_LOST_SAMPLES:
        return read_lost(recording, *record);
    case CLF_RECORD_THROTTLE:
        recording->profile->throttled++;
        return true;
    case CLF_RECORD_ATTR:
        return read_attr(recording, *record);
    case CLF_RECORD_EVENT_UPDATE:
        return read_event_update(recording, *record);
    case CLF_RECORD_FEATURE:
        return read_feature(recording, *record);
    case CLF_RECORD_BUILD_ID:
        return clf_perf_read_build_id(recording, *record);
    case CLF_RECORD_TRACING_DATA:
    case CLF_RECORD_AUXTRACE:
        return skip_payload(recording, feed, *record);
    case CLF_RECORD_COMPRESSED:
    case CLF_RECORD_COMPRESSED2:
        return feed->is_inflated
                   ? clf_perf_corrupt(recording, record->offset, "a record is compressed twice")
                   : clf_perf_inflate(recording, *record);
    default:
        skip(recording, record->type);
        return true;
    }
}

static void advance(struct clf_perf_feed *feed, size_t size)
{
    feed->parsed += size;
    if (!feed->is_inflated)
        feed->offset += size;
}

bool clf_perf_feed_parse(struct clf_perf_recording *recording, struct clf_perf_feed *feed,
                         size_t size)
{
    feed->filled += size;
    for (;;) {
        size_t left = feed->filled - feed->parsed;
        if (feed->payload_left > 0 && left > 0) {
            size_t passed = feed->payload_left < left ? feed->payload_left : left;
            feed->payload_left -= passed;
            advance(feed, passed);
            continue;
        }
        if (left < CLF_PERF_RECORD_HEADER_SIZE)
            return true;
        struct clf_cursor bytes =
            clf_cursor_over(feed->block->bytes + feed->parsed, left, feed->offset);
        struct clf_cursor header = bytes;
        struct clf_perf_record record = clf_perf_next_record(&bytes);
        if (bytes.failed) {
            if (clf_cursor_u64(&header) >> 48 >= CLF_PERF_RECORD_HEADER_SIZE)
                return true; /* the rest is yet to come */
            return !recording->is_unfinished &&
                   clf_perf_corrupt(recording, feed->offset, "a record is shorter than its header");
        }
        if (!handle(recording, feed, &record))
            return false;
        advance(feed, left - clf_cursor_left(&bytes));
    }
}
