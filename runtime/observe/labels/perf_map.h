/* /tmp/perf-PID.map, from which perf takes the names of addresses in anonymous code. */
#ifndef CLF_OBSERVE_LABELS_PERF_MAP_H
#define CLF_OBSERVE_LABELS_PERF_MAP_H

#include <clearfiber/base.h>

/* The caller serialises these. */

/* Makes sure that this process's file is open; *is_new tells whether it had to begin afresh.
 * Returns 0 or a negative errno value. */
int clf__perf_map_open(bool *is_new);
void clf__perf_map_close(void);

/* Names a range `fiber:LABEL`. Returns 0 or a negative errno value. */
int clf__perf_map_append(const void *start, size_t size, const char *label);

#endif
