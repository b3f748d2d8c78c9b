/* /tmp/perf-PID.map, from which perf takes the names of addresses in anonymous code. */
#ifndef CLF_OBSERVE_PERF_MAP_H
#define CLF_OBSERVE_PERF_MAP_H

#include <clearfiber/base.h>

/* Opens this process's file for appending. Returns a descriptor or a negative errno value. */
int clf__perf_map_open(void);

/* Names a range `fiber:LABEL`. Returns 0 or a negative errno value. */
int clf__perf_map_append(int fd, const void *start, size_t size, const char *label);

#endif
