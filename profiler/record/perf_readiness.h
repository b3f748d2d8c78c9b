/* Learns when perf has begun to sample. Its file is no exact sign: perf writes to that before it
 * has looked at its target, which on a busy machine can take longer than a short --duration.
 *
 * perf reads its control pipe only once its events are enabled and its command is released. So a
 * `ping` is left in that pipe, and perf is ready when the pipe is empty. */
#ifndef CLF_RECORD_PERF_READINESS_H
#define CLF_RECORD_PERF_READINESS_H

#include "record/perf_process.h"

/* Adds the option that gives `perf record` a control pipe, and returns the pipe, for the caller to
 * close. Returns -1, and adds nothing, if this perf has no such option, or lacks the option `also`,
 * which may be "". */
int clf_perf_watch_readiness(struct clf_arguments *arguments, const char *also);

bool clf_perf_is_ready(int control);

#endif
