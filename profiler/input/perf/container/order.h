/* Puts records in order of time, so that a sample is read with the mappings that it was taken in.
 *
 * In each round perf empties one processor's buffer after another. A record of the next round may
 * thus be older than some of this one, but not older than any of the round before. So the end of a
 * round releases what is no later than the previous round's latest record.
 *
 * Old recordings mark no rounds, and huge buffers make huge ones. Past a limit, the oldest records
 * are released early. */
#ifndef CLF_INPUT_PERF_CONTAINER_ORDER_H
#define CLF_INPUT_PERF_CONTAINER_ORDER_H

#include "input/perf/container/blocks.h"
#include "input/perf/container/consumer.h"

/* docs/inputs.md states these. */
#define CLF_PERF_HELD_BYTES_MAX ((size_t)96 << 20)
#define CLF_PERF_HELD_RECORDS_MAX ((size_t)1 << 20)

/* Set `consumer`, and zero the rest. */
struct clf_perf_order {
    struct clf_perf_consumer consumer; /* gets each record as it is released */
    struct clf_perf_block_pool blocks;
    struct clf_perf_held *held, *scratch;
    size_t count, capacity;
    uint64_t latest, latest_of_last_round;
    uint64_t released_until;
    bool has_released_early;
};

/* Holds back the record that starts `at` bytes into a block of the order's pool. */
bool clf_perf_hold(struct clf_perf_order *order, struct clf_perf_block *block, size_t at,
                   uint32_t event, uint64_t time);
bool clf_perf_end_round(struct clf_perf_order *order);
bool clf_perf_release_all(struct clf_perf_order *order);
void clf_perf_order_deinit(struct clf_perf_order *order);

/* Whether an early release has already let a later record through. */
static inline bool clf_perf_is_too_late(const struct clf_perf_order *order, uint64_t time)
{
    return order->has_released_early && time < order->released_until;
}

#endif
