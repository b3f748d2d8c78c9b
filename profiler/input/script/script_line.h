/* The heading with which `perf script` begins a sample. -F may leave out any part:
 *
 *     COMM PID/TID [CPU] MISC DATE TIME: PERIOD EVENT: TRACE FRAME
 *
 * With a call graph, the frames follow instead, one a line. Nothing is quoted, and a thread's name
 * may hold any bytes. So we find the time or the event, and read outward from there. A name has at
 * most 15 bytes, so what looks like either in those columns yields to a later one. Where that
 * leaves a number ambiguous, the width of perf's column decides. */
#ifndef CLF_INPUT_SCRIPT_SCRIPT_LINE_H
#define CLF_INPUT_SCRIPT_SCRIPT_LINE_H

#include "profile/profile.h"

#define CLF_THREAD_NAME_MAX 15

struct clf_script_heading {
    const char *comm, *event; /* not ended by NULs */
    size_t comm_length, event_length;
    const char *frame;  /* the rest of the line from its address on, or NULL */
    const char *record; /* what follows PERF_RECORD_, if the line is not a sample; or NULL */
    int32_t pid, tid;   /* or -1 */
    uint64_t time, period;
    bool has_ids, has_time, has_period;
    bool is_metric; /* the line repeats the last sample's heading, to add a figure */
};

/* This never fails, since any text could be a thread's name. The caller judges whether the line is
 * a heading by the parts that were found. */
void clf_parse_script_heading(const char *line, struct clf_script_heading *heading);

/* Whether the line is surely `perf script` output, and not a folded stack. */
bool clf_is_script_line(const char *line);

/* Whether the line is perf's report of a fault in a hardware trace, which it prints among the
 * samples. */
bool clf_is_trace_error(const char *line);

#endif
