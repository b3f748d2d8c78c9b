/* Which of a profile's events are one quantity. Its inputs may measure one in different units, and
 * a processor with several kinds of core has a separate event for each kind. */
#ifndef CLF_PROFILE_EVENTS_H
#define CLF_PROFILE_EVENTS_H

#include "base/error.h"
#include "profile/profile.h"

/* A unit, as a multiple of the base unit of its dimension. */
struct clf_measure {
    const char *base; /* "nanoseconds", "bytes", "count", or the unit itself if it is unknown */
    uint64_t factor;
};

struct clf_measure clf_measure_of(const char *unit);

/* Call it once every input is read, and add no stack afterwards. It renumbers the events.
 *
 * Events of one name are merged in the finest of their units or, if those cannot be converted, get
 * distinct names. With `in_base_units`, every time is put in nanoseconds and every size in bytes.
 * An event that was sampled on several kinds of core gains another event, which is their sum. */
void clf_reconcile_events(struct clf_profile *profile, bool in_base_units);

/* Finds the event with that name. If `name` is NULL, it is the first that has samples, on all kinds
 * of core. */
bool clf_choose_event(const struct clf_profile *profile, const char *name, uint32_t *event,
                      struct clf_error *error);

/* Whether the stack is one of that event's, or of a part of it. */
bool clf_event_has_stack(const struct clf_profile *profile, uint32_t event,
                         const struct clf_stack *stack);

#endif
