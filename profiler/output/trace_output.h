/* The writers of `clearfiber trace`. A failed write shows in the stream's error flag. */
#ifndef CLF_OUTPUT_TRACE_OUTPUT_H
#define CLF_OUTPUT_TRACE_OUTPUT_H

#include "trace/trace.h"

#include <stdio.h>

/* `limit` is the most causes, delays and labels to list; 0 is all. */
void clf_trace_write_text(const struct clf_trace *trace, uint32_t limit, bool full_names,
                          FILE *stream);

/* In the Trace Event format, which Perfetto and Chromium open. */
void clf_trace_write_json(const struct clf_trace *trace, bool full_names, FILE *stream);

#endif
