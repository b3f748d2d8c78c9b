/* The lines that `perf script` prints. A sample begins with a heading, of which -F may leave out
 * any part:
 *
 *     COMM PID/TID [CPU] MISC TIME: PERIOD EVENT: TRACE ADDRESS SYMBOL+OFFSET (OBJECT)
 *
 * With a call graph, the frames follow instead, one a line. Nothing is quoted, and a thread's name
 * may hold spaces, digits and colons. So we find the time or the event, and read outward from
 * there. Where that leaves a number ambiguous, the width of perf's column decides. */
#ifndef CLF_INPUT_SCRIPT_SCRIPT_LINE_H
#define CLF_INPUT_SCRIPT_SCRIPT_LINE_H

#include "profile/profile.h"

struct clf_script_heading {
    const char *comm, *event; /* not ended by NULs */
    size_t comm_length, event_length;
    const char *frame;  /* the rest of the line from its address on, or NULL */
    const char *record; /* what follows PERF_RECORD_, if the line is not a sample; or NULL */
    int32_t pid, tid;   /* or -1 */
    uint64_t time, period;
    bool has_time, has_period;
};

/* This never fails, since any text could be a thread's name. The caller judges whether the line is
 * a heading by the parts that were found. */
void clf_parse_script_heading(const char *line, struct clf_script_heading *heading);

/* Whether the line is surely `perf script` output, and not a folded stack. */
bool clf_is_script_line(const char *line);

/* Whether the line could be a frame of a call graph. */
bool clf_is_script_frame(const char *line, size_t length);

/* Parses "ADDRESS SYMBOL+OFFSET (OBJECT)", in place: the frame's strings point into `text`. The
 * symbol and the object are NULL if absent, and the offset is the address. */
struct clf_frame clf_parse_script_frame(char *text);

/* Whether the line ends in a whole " (OBJECT)", and not in the middle of a name. */
bool clf_ends_with_object(char *text);

/* Removes " (inlined)" from the end, and returns whether it was there. */
bool clf_strip_inlined(char *text);

#endif
