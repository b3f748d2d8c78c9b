#include "input/perf/container/framing.h"

static bool parse(struct clf_perf_framing *framing, struct clf_perf_feed *feed, size_t size);

void clf_perf_framing_init(struct clf_perf_framing *framing, uint64_t offset, bool is_unfinished,
                           const struct clf_perf_consumer *consumer,
                           const struct clf_perf_errors *errors)
{
    *framing = (struct clf_perf_framing){.errors = errors,
                                         .input = {.bytes_to_skip = offset},
                                         .inflated = {.is_inflated = true},
                                         .order = {.consumer = *consumer},
                                         .is_unfinished = is_unfinished};
}

void clf_perf_framing_deinit(struct clf_perf_framing *framing)
{
    clf_perf_zstd_deinit(&framing->zstd);
    clf_perf_block_release(&framing->order.blocks, framing->input.block);
    clf_perf_block_release(&framing->order.blocks, framing->inflated.block);
    clf_perf_order_deinit(&framing->order);
}

static uint8_t *make_room(struct clf_perf_block_pool *pool, struct clf_perf_feed *feed,
                          size_t *size)
{
    struct clf_perf_block *old = feed->block;
    if (!old || feed->filled == CLF_PERF_BLOCK_SIZE) {
        /* What is left is less than a record, and so less than a quarter of a block. */
        feed->block = clf_perf_block_take(pool);
        feed->block->offset = feed->offset;
        feed->block->is_inflated = feed->is_inflated;
        feed->filled -= feed->parsed;
        if (old)
            memcpy(feed->block->bytes, old->bytes + feed->parsed, feed->filled);
        feed->parsed = 0;
        clf_perf_block_release(pool, old);
    }
    *size = CLF_PERF_BLOCK_SIZE - feed->filled;
    return feed->block->bytes + feed->filled;
}

static bool inflate(struct clf_perf_framing *framing, const struct clf_perf_raw_record *record)
{
    if (!clf_perf_zstd_begin(&framing->zstd, framing->errors, *record))
        return false;
    framing->inflated.offset = record->offset;
    while (clf_perf_zstd_has_more(&framing->zstd)) {
        size_t size;
        uint8_t *room = make_room(&framing->order.blocks, &framing->inflated, &size);
        if (!clf_perf_zstd_read(&framing->zstd, framing->errors, room, &size) ||
            !parse(framing, &framing->inflated, size))
            return false;
    }
    return true;
}

static bool skip_payload(struct clf_perf_framing *framing, struct clf_perf_feed *feed,
                         struct clf_perf_raw_record record)
{
    bool is_trace = record.type == CLF_RECORD_AUXTRACE;
    feed->bytes_to_skip = is_trace ? clf_cursor_u64(&record.body) : clf_cursor_u32(&record.body);
    framing->anomalies.has_hardware_trace |= is_trace;
    return clf_perf_record_fits(framing->errors, &record);
}

static bool put_in_order(struct clf_perf_framing *framing, struct clf_perf_feed *feed,
                         const struct clf_perf_raw_record *record)
{
    const struct clf_perf_consumer *consumer = &framing->order.consumer;
    uint32_t event = CLF_PERF_NO_EVENT;
    uint64_t time = 0;
    if (consumer->identify && !consumer->identify(consumer->context, record, &event, &time))
        return false;
    if (time == 0 || time == UINT64_MAX)
        return consumer->take_record(consumer->context, record, event);
    if (clf_perf_is_too_late(&framing->order, time) && record->type != CLF_RECORD_SAMPLE)
        framing->anomalies.late_records++;
    return clf_perf_hold(&framing->order, feed->block, feed->parsed, event, time);
}

static bool deliver_now(struct clf_perf_framing *framing, const struct clf_perf_raw_record *record)
{
    const struct clf_perf_consumer *consumer = &framing->order.consumer;
    uint32_t type = record->type;
    if ((type > 0 && type <= CLF_RECORD_LAST_OF_KERNEL) ||
        (type >= CLF_RECORD_FIRST_OF_PERF && type <= CLF_RECORD_LAST_OF_PERF))
        return consumer->take_record(consumer->context, record, CLF_PERF_NO_EVENT);
    if (framing->anomalies.unknown_records++ == 0)
        framing->anomalies.first_unknown_type = type;
    return true;
}

static bool handle(struct clf_perf_framing *framing, struct clf_perf_feed *feed,
                   const struct clf_perf_raw_record *record)
{
    switch (record->type) {
    case CLF_RECORD_SAMPLE:
    case CLF_RECORD_CALLCHAIN_DEFERRED:
    case CLF_RECORD_COMM:
    case CLF_RECORD_FORK:
    case CLF_RECORD_EXIT:
    case CLF_RECORD_KSYMBOL:
    case CLF_RECORD_SWITCH:
    case CLF_RECORD_SWITCH_CPU_WIDE:
    case CLF_RECORD_MMAP:
    case CLF_RECORD_MMAP2:
        return put_in_order(framing, feed, record);
    case CLF_RECORD_FINISHED_ROUND:
        return clf_perf_end_round(&framing->order);
    case CLF_RECORD_TRACING_DATA:
    case CLF_RECORD_AUXTRACE:
        return skip_payload(framing, feed, *record);
    case CLF_RECORD_COMPRESSED:
    case CLF_RECORD_COMPRESSED2:
        if (feed->is_inflated)
            return clf_perf_corrupt(framing->errors, record->offset,
                                    "a record is compressed twice");
        return inflate(framing, record);
    default:
        return deliver_now(framing, record);
    }
}

static void advance(struct clf_perf_feed *feed, size_t size)
{
    feed->parsed += size;
    if (!feed->is_inflated)
        feed->offset += size;
}

static bool parse(struct clf_perf_framing *framing, struct clf_perf_feed *feed, size_t size)
{
    feed->filled += size;
    for (;;) {
        size_t left = feed->filled - feed->parsed;
        if (feed->bytes_to_skip > 0 && left > 0) {
            size_t skipped = feed->bytes_to_skip < left ? feed->bytes_to_skip : left;
            feed->bytes_to_skip -= skipped;
            advance(feed, skipped);
            continue;
        }
        if (left < CLF_PERF_RECORD_HEADER_SIZE)
            return true;
        struct clf_cursor bytes =
            clf_cursor_over(feed->block->bytes + feed->parsed, left, feed->offset);
        struct clf_cursor header = bytes;
        struct clf_perf_raw_record record = clf_perf_next_record(&bytes);
        if (bytes.failed) {
            uint64_t stated_size = clf_cursor_u64(&header) >> 48;
            if (stated_size >= CLF_PERF_RECORD_HEADER_SIZE)
                return true; /* the rest is yet to come */
            framing->found_end = framing->is_unfinished;
            return !framing->found_end && clf_perf_corrupt(framing->errors, feed->offset,
                                                           "a record is shorter than its header");
        }
        if (!handle(framing, feed, &record))
            return false;
        advance(feed, left - clf_cursor_left(&bytes));
    }
}

uint8_t *clf_perf_framing_room(struct clf_perf_framing *framing, size_t *size)
{
    return make_room(&framing->order.blocks, &framing->input, size);
}

bool clf_perf_framing_parse(struct clf_perf_framing *framing, size_t size)
{
    return parse(framing, &framing->input, size);
}
