/* Adds a recording's events to the profile. That is put off until a sample needs it, because a
 * pipe-mode recording names its events only after it has described them. */
#ifndef CLF_INPUT_PERF_CONVERT_PROFILE_EVENTS_H
#define CLF_INPUT_PERF_CONVERT_PROFILE_EVENTS_H

#include "input/perf/convert/conversion.h"

struct clf_perf_profile_event {
    uint32_t number;    /* in the profile, or CLF_PERF_NO_EVENT so far */
    uint32_t max_depth; /* the kernel's limit on a callchain, as far as it is known */
};

/* A zeroed one is empty. `all` has the same indices as the conversion's events. */
struct clf_perf_profile_events {
    struct clf_perf_profile_event *all;
    uint32_t count;
    uint32_t published; /* how many, from the first, are in the profile or were passed over */
    struct clf_intern names;
};

/* Takes note of the conversion's next event, and returns it. */
const struct clf_perf_event *clf_perf_track_event(struct clf_perf_profile_events *events,
                                                  const struct clf_perf_conversion *conversion);

/* Adds the events so far to the profile, in their order, except perf's dummy events. */
void clf_perf_publish_events(struct clf_perf_profile_events *events,
                             const struct clf_perf_conversion *conversion);

/* As clf_perf_publish_events, and adds this event even if it is a dummy. Returns its number. */
uint32_t clf_perf_publish_event(struct clf_perf_profile_events *events,
                                const struct clf_perf_conversion *conversion, uint32_t event);

void clf_perf_profile_events_deinit(struct clf_perf_profile_events *events);

#endif
