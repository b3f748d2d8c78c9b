/* /tmp/perf-PID.map, from which perf takes the names of addresses in anonymous code. */
#ifndef CLF_OBSERVE_LABELS_PERF_MAP_H
#define CLF_OBSERVE_LABELS_PERF_MAP_H

#include <clearfiber/base.h>

/* The caller serialises all of these calls. */

/* Opens this process's file, unless it is open already. *is_new tells whether it has just been
 * opened and is empty, so that every label must be written again. Returns 0 or a negative errno
 * value. With `may_be_memfd`, a memfd stands in for a file that cannot be created. */
int clf__perf_map_open(bool may_be_memfd, bool *is_new);
void clf__perf_map_close(void);

/* Gives a range of addresses the name `fiber:LABEL`. Returns 0 or a negative errno value. */
int clf__perf_map_append(const void *start, size_t size, const char *label);

#endif
