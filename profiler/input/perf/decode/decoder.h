/* The decoding layer's entry: turns the container's bytes into the structs of record.h. */
#ifndef CLF_INPUT_PERF_DECODE_DECODER_H
#define CLF_INPUT_PERF_DECODE_DECODER_H

#include "input/perf/decode/record.h"

/* The decoder adds to `events`, which the caller owns. */
struct clf_perf_decoder {
    struct clf_perf_events *events;
    const struct clf_perf_errors *errors;
    struct clf_perf_sink sink;
};

/* The functions that feed `decoder`, which must outlive them. */
struct clf_perf_consumer clf_perf_decoder_consumer(struct clf_perf_decoder *decoder);

#endif
