/* The container layer's entry: reads a perf.data, file or pipe, and hands over its parts. */
#ifndef CLF_INPUT_PERF_CONTAINER_FILE_H
#define CLF_INPUT_PERF_CONTAINER_FILE_H

#include "input/perf/container/framing.h"
#include "input/perf/container/layout.h"
#include "input/stream.h"

/* docs/inputs.md states this. */
#define CLF_PERF_SECTION_MAX ((uint64_t)64 << 20)

struct clf_perf_file_summary {
    struct clf_perf_anomalies anomalies;
    char *partial; /* why and where the input ended early, or NULL; for the caller to free */
};

/* Gives the consumer a file's events, then its features, and then the records. `layout` is from
 * the head of `stream`, which is still unread. *summary is set even on failure. */
bool clf_perf_read_file(struct clf_stream *stream, const struct clf_perf_layout *layout,
                        const struct clf_perf_consumer *consumer,
                        const struct clf_perf_errors *errors,
                        struct clf_perf_file_summary *summary);

#endif
