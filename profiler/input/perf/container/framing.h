/* Cuts a run of bytes into records. It acts itself on those that only package others (rounds,
 * compressed records, payloads), and gives the rest to a consumer, in order of time. */
#ifndef CLF_INPUT_PERF_CONTAINER_FRAMING_H
#define CLF_INPUT_PERF_CONTAINER_FRAMING_H

#include "input/perf/container/order.h"
#include "input/perf/container/zstd.h"

/* Bytes that are being cut into records: the input's own, or those that zstd has inflated. */
struct clf_perf_feed {
    struct clf_perf_block *block;
    size_t parsed, filled;
    uint64_t bytes_to_skip; /* such as a payload, which follows its record, outside its size */
    uint64_t offset;        /* of the first byte that is not parsed, or of the compressed record */
    bool is_inflated;
};

/* What the user should be warned of. */
struct clf_perf_anomalies {
    uint64_t unknown_records;
    uint32_t first_unknown_type;
    uint64_t late_records; /* not counting samples, which do no harm out of order */
    bool has_hardware_trace;
};

struct clf_perf_framing {
    const struct clf_perf_errors *errors;
    struct clf_perf_feed input, inflated;
    struct clf_perf_zstd zstd;
    struct clf_perf_order order;
    struct clf_perf_anomalies anomalies;
    /* Nothing says where an unfinished file's records end, so the first bad one ends them. */
    bool is_unfinished, found_end;
};

/* The first record starts `offset` bytes into the input. */
void clf_perf_framing_init(struct clf_perf_framing *framing, uint64_t offset, bool is_unfinished,
                           const struct clf_perf_consumer *consumer,
                           const struct clf_perf_errors *errors);
void clf_perf_framing_deinit(struct clf_perf_framing *framing);

/* Where the input's next bytes go. *size is never 0. */
uint8_t *clf_perf_framing_room(struct clf_perf_framing *framing, size_t *size);

/* Handles every record that `size` more bytes complete. Returns false on failure, and also, with
 * no error, when it sets `found_end`. */
bool clf_perf_framing_parse(struct clf_perf_framing *framing, size_t size);

static inline bool clf_perf_feed_is_inside_record(const struct clf_perf_feed *feed)
{
    return feed->parsed < feed->filled || feed->bytes_to_skip > 0;
}

#endif
