/* Reads what perf's own tools print about a recording as a whole. */
#ifndef CLF_CHECK_PERF_HEADER_H
#define CLF_CHECK_PERF_HEADER_H

#include "base/error.h"
#include "profile/profile.h"

/* Each of these overwrites `text` as it goes. */

/* From `perf evlist -v`: sets the mode, copy size and depth limit by the first event that has
 * call graphs, and lists in `events` every event recorded in that mode. */
bool clf_read_perf_events(char *text, struct clf_profile *profile, struct clf_intern *events,
                          struct clf_error *error);

/* From `perf script --header-only`. */
void clf_read_perf_architecture(char *text, struct clf_profile *profile);

/* From `perf buildid-list`. */
void clf_read_perf_build_ids(char *text, struct clf_profile *profile);

#endif
