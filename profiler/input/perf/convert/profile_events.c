#include "input/perf/convert/profile_events.h"

#include "base/memory.h"
#include "input/perf/decode/event_names.h"

#include <stdlib.h>

enum {
    OFF_CPU_MAX_DEPTH = 32 /* perf's BPF program keeps no more */
};

const struct clf_perf_event *clf_perf_track_event(struct clf_perf_profile_events *events,
                                                  const struct clf_perf_conversion *conversion)
{
    const struct clf_perf_event *event = &conversion->events->all[events->count];
    events->all = clf_grow(events->all, events->count, sizeof *events->all);
    events->all[events->count++] = (struct clf_perf_profile_event){
        .number = CLF_PERF_NO_EVENT,
        .max_depth = event->max_depth ? event->max_depth : CLF_PERF_USUAL_MAX_STACK};
    return event;
}

/* The profile's mode is that of the first event that copies stacks, or else has call graphs. */
static void note_call_graph(const struct clf_perf_conversion *conversion,
                            const struct clf_perf_event *event, uint32_t max_depth)
{
    struct clf_profile *profile = conversion->profile;
    if (!(event->sample_type & CLF_SAMPLE_CALLCHAIN) && !event->copy_size &&
        !clf_perf_has_raw_samples(event))
        return;
    if (event->own_version) {
        profile->is_unwound_by_recorder = true;
        profile->mode = CLF_MODE_DWARF;
        profile->copy_size = event->own_copy_size;
        profile->max_depth = CLF_PERF_CHAIN_MAX;
    } else if (profile->max_depth == 0 || (event->copy_size && !profile->copy_size)) {
        profile->mode = event->copy_size ? CLF_MODE_DWARF : CLF_MODE_FP;
        profile->copy_size = event->copy_size;
        profile->max_depth = max_depth;
    }
    if (clf_perf_has_lbr_call_graph(event))
        clf_profile_warn(profile,
                         "%s has LBR call graphs, which are not read; its stacks are those that "
                         "frame pointers gave",
                         conversion->errors.name);
}

static void publish(struct clf_perf_profile_events *events,
                    const struct clf_perf_conversion *conversion, uint32_t index)
{
    const struct clf_perf_event *event = &conversion->events->all[index];
    char *name = clf_perf_distinct_event_name(conversion->events, event);
    const char *unit = clf_perf_unit(event, name);
    /* The profile merges events by name, and two of one recording must never be summed. */
    uint32_t count = events->names.count;
    if (clf_intern(&events->names, name, strlen(name)) < count) {
        char *shared = name;
        name = clf_format("%s#%u", shared, index + 1);
        free(shared);
    }
    events->all[index].number = clf_profile_add_event(conversion->profile, name, unit);
    free(name);
    if (event->is_off_cpu)
        events->all[index].max_depth = OFF_CPU_MAX_DEPTH;
    note_call_graph(conversion, event, events->all[index].max_depth);
}

void clf_perf_publish_events(struct clf_perf_profile_events *events,
                             const struct clf_perf_conversion *conversion)
{
    for (; events->published < events->count; events->published++)
        if (!clf_perf_is_dummy(&conversion->events->all[events->published]) || events->count == 1)
            publish(events, conversion, events->published);
}

uint32_t clf_perf_publish_event(struct clf_perf_profile_events *events,
                                const struct clf_perf_conversion *conversion, uint32_t event)
{
    if (event >= events->published)
        clf_perf_publish_events(events, conversion);
    if (events->all[event].number == CLF_PERF_NO_EVENT)
        publish(events, conversion, event);
    return events->all[event].number;
}

void clf_perf_profile_events_deinit(struct clf_perf_profile_events *events)
{
    free(events->all);
    clf_intern_deinit(&events->names);
}
