#include "input/perf/decode/events.h"

#include "base/memory.h"
#include "input/perf/container/own_format.h"

#include <stdlib.h>

enum {
    TYPE_SOFTWARE = 1,
    BPF_OUTPUT = 10
};

static void locate_fields(struct clf_perf_event *event)
{
    uint64_t type = event->sample_type;
    const uint64_t before_time = CLF_SAMPLE_IDENTIFIER | CLF_SAMPLE_IP | CLF_SAMPLE_TID;
    const uint64_t after_id = CLF_SAMPLE_STREAM_ID | CLF_SAMPLE_CPU | CLF_SAMPLE_IDENTIFIER;
    event->id_in_sample = event->time_in_sample = event->id_from_end = event->time_from_end = -1;
    if (type & CLF_SAMPLE_IDENTIFIER) {
        event->id_in_sample = 0;
        event->id_from_end = 1;
    } else if (type & CLF_SAMPLE_ID) {
        event->id_in_sample =
            clf_perf_count_fields(type, before_time | CLF_SAMPLE_TIME | CLF_SAMPLE_ADDR);
        event->id_from_end = 1 + clf_perf_count_fields(type, after_id);
    }
    if (type & CLF_SAMPLE_TIME) {
        event->time_in_sample = clf_perf_count_fields(type, before_time);
        event->time_from_end = 1 + clf_perf_count_fields(type, CLF_SAMPLE_ID | after_id);
    }
    const uint64_t unused = CLF_SAMPLE_ADDR | CLF_SAMPLE_ID | CLF_SAMPLE_STREAM_ID | CLF_SAMPLE_CPU;
    event->bytes_before_period =
        (uint32_t)(clf_perf_count_fields(type, unused) * (int)sizeof(uint64_t));
    event->register_count = (uint32_t)__builtin_popcountll(event->register_mask);
    if (!(event->flags & CLF_ATTR_SAMPLE_ID_ALL))
        event->id_from_end = event->time_from_end = -1;
}

/* An older perf writes a shorter perf_event_attr. The cursor gives zeros for the missing fields. */
static struct clf_perf_event parse_attr(struct clf_cursor attr)
{
    struct clf_perf_event event = {0};
    event.type = clf_cursor_u32(&attr);
    clf_cursor_u32(&attr); /* size */
    event.config = clf_cursor_u64(&attr);
    event.period = clf_cursor_u64(&attr);
    event.sample_type = clf_cursor_u64(&attr);
    event.read_format = clf_cursor_u64(&attr);
    event.flags = clf_cursor_u64(&attr);
    clf_cursor_bytes(&attr, 16); /* wakeup_events, bp_type, config1 */
    uint64_t config2 = clf_cursor_u64(&attr);
    event.branch_type = clf_cursor_u64(&attr);
    event.register_mask = clf_cursor_u64(&attr);
    event.copy_size = clf_cursor_u32(&attr);
    clf_cursor_bytes(&attr, 16); /* clockid, sample_regs_intr, aux_watermark */
    event.max_depth = clf_cursor_u16(&attr);

    if ((config2 & ~(UINT64_MAX << CLF_PERF_VERSION_SHIFT)) == CLF_PERF_MARK) {
        event.own_version = (uint8_t)(config2 >> CLF_PERF_VERSION_SHIFT);
        event.own_copy_size = event.copy_size;
    }
    if (!(event.sample_type & CLF_SAMPLE_REGS_USER) && !event.own_version)
        event.register_mask = 0;
    if (!(event.sample_type & CLF_SAMPLE_STACK_USER) || !event.register_mask)
        event.copy_size = 0;
    locate_fields(&event);
    return event;
}

bool clf_perf_add_event(struct clf_perf_events *events, const struct clf_perf_errors *errors,
                        struct clf_cursor attr, struct clf_cursor ids)
{
    if (clf_cursor_left(&attr) < CLF_PERF_ATTR_SIZE_MIN)
        return clf_perf_corrupt(errors, clf_cursor_offset(&attr),
                                "the size of an event's attributes is impossible");
    if (events->count == CLF_PERF_EVENTS_MAX)
        return clf_perf_over_limit(errors, CLF_PERF_EVENTS_MAX, "events");
    if (events->ids.count + clf_cursor_left(&ids) / sizeof(uint64_t) > CLF_PERF_IDS_MAX)
        return clf_perf_over_limit(errors, CLF_PERF_IDS_MAX, "event ids");
    struct clf_perf_event event = parse_attr(attr);
    if (event.own_version > CLF_PERF_OWN_VERSION)
        return clf_fail(errors->error, "bad_input",
                        "%s was recorded by a newer clearfiber, in version %u of its format",
                        errors->name, event.own_version);
    if (events->count > 0 &&
        (event.id_in_sample < 0 || event.id_in_sample != events->all[0].id_in_sample))
        return clf_perf_corrupt(errors, clf_cursor_offset(&attr),
                                "the samples of its events cannot be told apart");

    while (clf_cursor_left(&ids) >= sizeof(uint64_t)) {
        uint64_t id = clf_cursor_u64(&ids);
        uint32_t count = events->ids.count, number = clf_intern(&events->ids, &id, sizeof id);
        if (number == count)
            events->event_of_id = clf_grow(events->event_of_id, count, sizeof number);
        events->event_of_id[number] = events->count;
    }
    events->all = clf_grow(events->all, events->count, sizeof event);
    events->all[events->count++] = event;
    return true;
}

void clf_perf_name_event(struct clf_perf_events *events, uint32_t event, const char *name)
{
    if (event == CLF_PERF_NO_EVENT || !*name)
        return;
    struct clf_perf_event *named = &events->all[event];
    named->name = clf_intern_string(&events->names, name);
    named->is_own_sleep = named->own_version && strcmp(name, CLF_OFF_CPU) == 0;
    named->is_off_cpu = named->type == TYPE_SOFTWARE && named->config == BPF_OUTPUT &&
                        strncmp(name, "offcpu-time", strlen("offcpu-time")) == 0;
}

uint32_t clf_perf_event_of_id(const struct clf_perf_events *events, uint64_t id)
{
    uint32_t number;
    return clf_intern_find(&events->ids, &id, sizeof id, &number) ? events->event_of_id[number]
                                                                  : CLF_PERF_NO_EVENT;
}

void clf_perf_events_deinit(struct clf_perf_events *events)
{
    free(events->all);
    free(events->event_of_id);
    clf_intern_deinit(&events->ids);
    clf_intern_deinit(&events->names);
}
