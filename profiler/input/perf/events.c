/* The events of a recording: their attributes, their ids, and their entries in the profile. */
#include "input/perf/recording.h"

#include "base/memory.h"

#include <stdlib.h>

/* The registers that `perf record` asks for, which tell the machine where no feature does. */
#define X86_64_REGISTERS UINT64_C(0xff0fff)
#define AARCH64_REGISTERS UINT64_C(0x1ffffffff)
#define AARCH64_LINK_REGISTER (UINT64_C(1) << 30)

/* An attr has as many fields as its perf knew. The cursor gives zeros for the rest. */
static struct clf_perf_event parse_attr(struct clf_cursor attr)
{
    struct clf_perf_event event = {.number = CLF_PERF_NONE};
    event.type = clf_cursor_u32(&attr);
    clf_cursor_u32(&attr); /* size */
    event.config = clf_cursor_u64(&attr);
    event.period = clf_cursor_u64(&attr);
    event.sample_type = clf_cursor_u64(&attr);
    event.read_format = clf_cursor_u64(&attr);
    event.flags = clf_cursor_u64(&attr);
    clf_cursor_bytes(&attr, 24); /* wakeup_events, bp_type, config1, config2 */
    event.branch_type = clf_cursor_u64(&attr);
    event.register_mask = clf_cursor_u64(&attr);
    event.copy_size = clf_cursor_u32(&attr);
    clf_cursor_bytes(&attr, 16); /* clockid, sample_regs_intr, aux_watermark */
    event.max_depth = clf_cursor_u16(&attr);

    if (!(event.sample_type & CLF_SAMPLE_REGS_USER))
        event.register_mask = 0;
    if (!(event.sample_type & CLF_SAMPLE_STACK_USER) || !event.register_mask)
        event.copy_size = 0;
    if (event.max_depth == 0)
        event.max_depth = CLF_PERF_USUAL_MAX_STACK;
    clf_perf_locate_fields(&event);
    return event;
}

bool clf_perf_add_event(struct clf_perf_recording *recording, struct clf_cursor attr,
                        struct clf_cursor ids)
{
    struct clf_perf_events *events = &recording->events;
    if (clf_cursor_left(&attr) < CLF_PERF_ATTR_SIZE_MIN)
        return clf_perf_corrupt(recording, clf_cursor_offset(&attr),
                                "the size of an event's attributes is impossible");
    if (events->count == CLF_PERF_EVENTS_MAX)
        return clf_perf_over_limit(recording, CLF_PERF_EVENTS_MAX, "events");
    if (events->ids.count + clf_cursor_left(&ids) / sizeof(uint64_t) > CLF_PERF_IDS_MAX)
        return clf_perf_over_limit(recording, CLF_PERF_IDS_MAX, "event ids");
    struct clf_perf_event event = parse_attr(attr);
    if (events->count > 0 &&
        (event.id_in_sample < 0 || event.id_in_sample != events->all[0].id_in_sample))
        return clf_perf_corrupt(recording, clf_cursor_offset(&attr),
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

    if (event.register_mask == X86_64_REGISTERS)
        clf_perf_guess_architecture(recording, "x86_64");
    else if (event.register_mask == AARCH64_LINK_REGISTER ||
             (event.register_mask & 0x3fffffffff) == AARCH64_REGISTERS)
        clf_perf_guess_architecture(recording, "aarch64");
    return true;
}

uint32_t clf_perf_event_of_id(const struct clf_perf_events *events, uint64_t id)
{
    uint32_t number;
    return clf_intern_find(&events->ids, &id, sizeof id, &number) ? events->event_of_id[number]
                                                                  : CLF_PERF_NONE;
}

static void note_call_graph(struct clf_perf_recording *recording,
                            const struct clf_perf_event *event)
{
    struct clf_profile *profile = recording->profile;
    if (!(event->sample_type & CLF_SAMPLE_CALLCHAIN) && !event->copy_size)
        return;
    if (profile->max_depth == 0 || (event->copy_size && !profile->copy_size)) {
        profile->mode = event->copy_size ? CLF_MODE_DWARF : CLF_MODE_FP;
        profile->copy_size = event->copy_size;
        profile->max_depth = event->max_depth;
    }
    if ((event->sample_type & CLF_SAMPLE_BRANCH_STACK) &&
        (event->branch_type & CLF_BRANCH_CALL_STACK) && !event->copy_size)
        clf_profile_warn(profile,
                         "%s has LBR call graphs, which are not read; its stacks are those that "
                         "frame pointers gave",
                         recording->name);
}

static void publish(struct clf_perf_recording *recording, uint32_t index)
{
    struct clf_intern *names = &recording->events.names;
    struct clf_perf_event *event = &recording->events.all[index];
    char *name = event->name ? clf_format("%s", event->name) : clf_perf_name_from_attr(event);
    const char *unit = clf_perf_unit(event, name);
    /* The profile joins events by name, and two of one recording must never be summed. */
    uint32_t count = names->count;
    if (clf_intern(names, name, strlen(name)) < count) {
        char *shared = name;
        name = clf_format("%s#%u", shared, index + 1);
        free(shared);
    }
    event->number = clf_profile_add_event(recording->profile, name, unit);
    free(name);
    note_call_graph(recording, event);
}

void clf_perf_publish_events(struct clf_perf_recording *recording)
{
    struct clf_perf_events *events = &recording->events;
    for (; events->published < events->count; events->published++)
        if (!clf_perf_is_dummy(&events->all[events->published]) || events->count == 1)
            publish(recording, events->published);
}

uint32_t clf_perf_event_number(struct clf_perf_recording *recording, uint32_t event)
{
    /* Not before the first sample, since a pipe names its events after it describes them. */
    if (event >= recording->events.published)
        clf_perf_publish_events(recording);
    if (recording->events.all[event].number == CLF_PERF_NONE)
        publish(recording, event);
    return recording->events.all[event].number;
}

void clf_perf_events_deinit(struct clf_perf_events *events)
{
    free(events->all);
    free(events->event_of_id);
    clf_intern_deinit(&events->ids);
    clf_intern_deinit(&events->names);
}
