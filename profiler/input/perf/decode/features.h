/* The sections that describe a recording. A file has them after its data, a pipe as records. */
#ifndef CLF_INPUT_PERF_DECODE_FEATURES_H
#define CLF_INPUT_PERF_DECODE_FEATURES_H

#include "input/perf/decode/record.h"

bool clf_perf_wants_feature(uint64_t feature);

/* Names of events go into `events`, and all else to the sink. */
bool clf_perf_decode_feature(uint64_t feature, struct clf_cursor section,
                             struct clf_perf_events *events, struct clf_perf_sink sink,
                             const struct clf_perf_errors *errors);

/* One entry of the table of build-ids, which has the form of a record. */
bool clf_perf_decode_build_id(struct clf_perf_raw_record raw, struct clf_perf_sink sink,
                              const struct clf_perf_errors *errors);

/* Leaves `hex` empty if the build-id is empty or all zeros. */
void clf_perf_build_id_to_hex(struct clf_cursor bytes, char hex[CLF_PERF_HEX_SIZE]);

#endif
