/* What an event is called where the recording does not say, and what its periods count. */
#ifndef CLF_INPUT_PERF_DECODE_EVENT_NAMES_H
#define CLF_INPUT_PERF_DECODE_EVENT_NAMES_H

#include "input/perf/decode/events.h"

/* The recorded name, or else one made from the attributes; for the caller to free. */
char *clf_perf_event_name(const struct clf_perf_event *event);

/* The same, but with the event's kind of core, as in "cpu_type8/cycles/", if it was opened on
 * several kinds and the recording's name for it does not say which. */
char *clf_perf_distinct_event_name(const struct clf_perf_events *events,
                                   const struct clf_perf_event *event);
/* Likewise, but as `perf script` prints it. Returns NULL if the recording gives no name and the
 * attributes do not decide perf's, as for a tracepoint. */
char *clf_perf_script_event_name(const struct clf_perf_event *event);

const char *clf_perf_unit(const struct clf_perf_event *event, const char *name);

/* perf adds a dummy event, which takes no samples, to be told of mappings and tasks. */
bool clf_perf_is_dummy(const struct clf_perf_event *event);

#endif
