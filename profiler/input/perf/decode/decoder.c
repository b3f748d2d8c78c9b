#include "input/perf/decode/decoder.h"

#include "input/perf/container/own_format.h"
#include "input/perf/decode/features.h"
#include "input/perf/decode/kernel_records.h"
#include "input/perf/decode/sample.h"

enum {
    UPDATE_NAME = 2 /* the kind of an EVENT_UPDATE record that names its event */
};

static bool emit(const struct clf_perf_decoder *decoder, const struct clf_perf_record *record)
{
    return decoder->sink.take(decoder->sink.context, record);
}

static bool take_event(void *context, struct clf_cursor attr, struct clf_cursor ids)
{
    const struct clf_perf_decoder *decoder = context;
    return clf_perf_add_event(decoder->events, decoder->errors, attr, ids) &&
           emit(decoder, &(struct clf_perf_record){.kind = CLF_PERF_EVENT});
}

static bool take_feature(void *context, uint64_t feature, struct clf_cursor section)
{
    const struct clf_perf_decoder *decoder = context;
    return clf_perf_decode_feature(feature, section, decoder->events, decoder->sink,
                                   decoder->errors);
}

static bool identify(void *context, const struct clf_perf_raw_record *raw, uint32_t *event,
                     uint64_t *time)
{
    const struct clf_perf_decoder *decoder = context;
    const struct clf_perf_events *events = decoder->events;
    *time = 0;
    if (events->count == 0) {
        *event = CLF_PERF_NO_EVENT;
        return raw->type != CLF_RECORD_SAMPLE ||
               clf_perf_corrupt(decoder->errors, raw->offset, "a sample comes before any event");
    }
    /* The records that perf synthesizes have the first event's layout, and the id 0. */
    const struct clf_perf_event *all = events->all;
    uint64_t id =
        events->count > 1 ? clf_perf_field(raw, all[0].id_in_sample, all[0].id_from_end) : 0;
    *event = id ? clf_perf_event_of_id(events, id) : 0;
    /* Without sample_id_all, mappings have no times. Samples then stay in the file's order too, or
     * they would be read with later mappings. */
    if (*event != CLF_PERF_NO_EVENT && (all[0].flags & CLF_ATTR_SAMPLE_ID_ALL))
        *time = clf_perf_field(raw, all[*event].time_in_sample, all[*event].time_from_end);
    return true;
}

static bool decode_attr(struct clf_perf_decoder *decoder, struct clf_perf_raw_record *raw)
{
    struct clf_cursor start = raw->body;
    clf_cursor_u32(&start); /* type */
    uint32_t size = clf_cursor_u32(&start);
    struct clf_cursor attr = clf_cursor_part(&raw->body, size ? size : CLF_PERF_ATTR_SIZE_MIN);
    return clf_perf_record_fits(decoder->errors, raw) && take_event(decoder, attr, raw->body);
}

static bool decode_event_update(struct clf_perf_decoder *decoder, struct clf_perf_raw_record *raw)
{
    uint64_t kind = clf_cursor_u64(&raw->body);
    uint32_t event = clf_perf_event_of_id(decoder->events, clf_cursor_u64(&raw->body));
    if (kind == UPDATE_NAME)
        clf_perf_name_event(decoder->events, event, clf_cursor_string(&raw->body));
    if (kind != CLF_PERF_UPDATE_CODE_NAME)
        return clf_perf_record_fits(decoder->errors, raw);
    struct clf_perf_record record = {.kind = CLF_PERF_CODE_NAME};
    record.code_name.address = clf_cursor_u64(&raw->body);
    record.code_name.pid = (int32_t)clf_cursor_u64(&raw->body);
    record.code_name.name = clf_cursor_string(&raw->body);
    return clf_perf_record_fits(decoder->errors, raw) && emit(decoder, &record);
}

/* The thread and the time are among the fields that end every record. */
static bool decode_switch(struct clf_perf_decoder *decoder, struct clf_perf_raw_record *raw,
                          uint32_t index)
{
    const struct clf_perf_event *event =
        index == CLF_PERF_NO_EVENT ? NULL : &decoder->events->all[index];
    if (!event || !(event->sample_type & CLF_SAMPLE_TID) || event->time_from_end < 0)
        return true;
    uint64_t task = clf_perf_field(raw, -1, event->time_from_end + 1);
    struct clf_perf_record record = {
        .kind = CLF_PERF_SWITCH,
        .change = {.tid = (int32_t)(task >> 32),
                   .time = clf_perf_field(raw, -1, event->time_from_end),
                   .is_out = raw->misc & CLF_MISC_SWITCH_OUT,
                   .is_preempted = raw->misc & CLF_MISC_SWITCH_PREEMPTED}};
    return emit(decoder, &record);
}

static bool decode_feature(struct clf_perf_decoder *decoder, struct clf_perf_raw_record *raw)
{
    uint64_t feature = clf_cursor_u64(&raw->body);
    return clf_perf_record_fits(decoder->errors, raw) && take_feature(decoder, feature, raw->body);
}

static bool decode_lost(struct clf_perf_decoder *decoder, struct clf_perf_raw_record *raw)
{
    uint32_t event;
    uint64_t time;
    if (!identify(decoder, raw, &event, &time))
        return false;
    struct clf_perf_record record = {.kind = CLF_PERF_LOST};
    clf_perf_parse_lost(raw, time, &record.lost);
    return clf_perf_record_fits(decoder->errors, raw) && emit(decoder, &record);
}

/* Not inlined, so that samples, which are nearly all of the records, do not pay for its frame. */
__attribute__((noinline)) static bool decode_other(struct clf_perf_decoder *decoder,
                                                   struct clf_perf_raw_record raw, uint32_t event)
{
    struct clf_perf_record record;
    const char *overrun = "a record of a process is too short";
    switch (raw.type) {
    case CLF_RECORD_COMM:
        record.kind = CLF_PERF_COMM;
        clf_perf_parse_comm(&raw, &record.comm);
        break;
    case CLF_RECORD_FORK:
        record.kind = CLF_PERF_FORK;
        clf_perf_parse_fork(&raw, &record.fork);
        break;
    case CLF_RECORD_EXIT:
        record.kind = CLF_PERF_EXIT;
        clf_perf_parse_exit(&raw, &record.exit);
        break;
    case CLF_RECORD_MMAP:
    case CLF_RECORD_MMAP2:
        record.kind = CLF_PERF_MMAP;
        clf_perf_parse_mmap(&raw, &record.mmap);
        break;
    case CLF_RECORD_KSYMBOL:
        record.kind = CLF_PERF_KSYMBOL;
        clf_perf_parse_ksymbol(&raw, &record.ksymbol);
        overrun = "a kernel symbol overruns its record";
        break;
    case CLF_RECORD_CALLCHAIN_DEFERRED:
        record.kind = CLF_PERF_DEFERRED_CHAIN;
        clf_perf_parse_deferred_chain(
            &raw,
            event != CLF_PERF_NO_EVENT &&
                (decoder->events->all[event].sample_type & CLF_SAMPLE_TID),
            &record.deferred_chain);
        overrun = "a callchain overruns its record";
        break;
    case CLF_RECORD_THROTTLE:
        record.kind = CLF_PERF_THROTTLE;
        break;
    case CLF_RECORD_LOST:
    case CLF_RECORD_LOST_SAMPLES:
        return decode_lost(decoder, &raw);
    case CLF_RECORD_SWITCH:
    case CLF_RECORD_SWITCH_CPU_WIDE:
        return decode_switch(decoder, &raw, event);
    case CLF_RECORD_ATTR:
        return decode_attr(decoder, &raw);
    case CLF_RECORD_EVENT_UPDATE:
        return decode_event_update(decoder, &raw);
    case CLF_RECORD_FEATURE:
        return decode_feature(decoder, &raw);
    case CLF_RECORD_BUILD_ID:
        return clf_perf_decode_build_id(raw, decoder->sink, decoder->errors);
    default:
        return true;
    }
    return raw.body.failed ? clf_perf_corrupt(decoder->errors, raw.offset, overrun)
                           : emit(decoder, &record);
}

static bool take_record(void *context, const struct clf_perf_raw_record *raw, uint32_t event)
{
    struct clf_perf_decoder *decoder = context;
    if (raw->type != CLF_RECORD_SAMPLE)
        return decode_other(decoder, *raw, event);
    struct clf_perf_record record;
    record.kind = CLF_PERF_SAMPLE;
    record.sample.event = event;
    if (event != CLF_PERF_NO_EVENT &&
        !clf_perf_parse_sample(&decoder->events->all[event], raw, &record.sample))
        return clf_perf_corrupt(decoder->errors, raw->offset,
                                "a sample's fields overrun its record");
    return emit(decoder, &record);
}

struct clf_perf_consumer clf_perf_decoder_consumer(struct clf_perf_decoder *decoder)
{
    return (struct clf_perf_consumer){.context = decoder,
                                      .take_event = take_event,
                                      .take_feature = take_feature,
                                      .wants_feature = clf_perf_wants_feature,
                                      .identify = identify,
                                      .take_record = take_record};
}
