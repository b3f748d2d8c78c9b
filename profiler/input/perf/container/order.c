#include "input/perf/container/order.h"

#include "base/memory.h"

#include <stdlib.h>

#define BLOCKS_MAX (CLF_PERF_HELD_BYTES_MAX / CLF_PERF_BLOCK_SIZE)

struct clf_perf_held {
    uint64_t time;
    struct clf_perf_block *block;
    uint32_t at, event;
};

static size_t end_of_run(const struct clf_perf_held *held, size_t start, size_t count)
{
    size_t end = start < count ? start + 1 : count;
    while (end < count && held[end - 1].time <= held[end].time)
        end++;
    return end;
}

/* A stable merge sort of the sorted runs that are there already: one for each buffer emptied. */
static void sort(struct clf_perf_order *order)
{
    size_t count = order->count;
    while (end_of_run(order->held, 0, count) < count) {
        struct clf_perf_held *from = order->held, *to = order->scratch;
        for (size_t out = 0; out < count;) {
            size_t left = out, middle = end_of_run(from, left, count);
            size_t right = middle, end = end_of_run(from, middle, count);
            while (left < middle && right < end)
                to[out++] = from[from[right].time < from[left].time ? right++ : left++];
            while (left < middle)
                to[out++] = from[left++];
            while (right < end)
                to[out++] = from[right++];
        }
        order->held = to;
        order->scratch = from;
    }
}

static bool deliver(struct clf_perf_order *order, const struct clf_perf_held *held)
{
    struct clf_perf_block *block = held->block;
    struct clf_cursor bytes =
        clf_cursor_over(block->bytes + held->at, CLF_PERF_BLOCK_SIZE - held->at,
                        block->offset + (block->is_inflated ? 0 : held->at));
    struct clf_perf_raw_record record = clf_perf_next_record(&bytes);
    bool succeeded = order->consumer.take_record(order->consumer.context, &record, held->event);
    order->released_until = held->time;
    clf_perf_block_release(&order->blocks, block);
    return succeeded;
}

/* Releases the records up to `time`, and then more until those still held are within the limits
 * divided by `divisor`. */
static bool release(struct clf_perf_order *order, uint64_t time, size_t divisor)
{
    sort(order);
    size_t done = 0;
    bool succeeded = true;
    while (succeeded && done < order->count &&
           (order->held[done].time <= time || order->blocks.in_use > BLOCKS_MAX / divisor ||
            order->count - done > CLF_PERF_HELD_RECORDS_MAX / divisor))
        succeeded = deliver(order, &order->held[done++]);
    order->count -= done;
    if (done > 0)
        memmove(order->held, order->held + done, order->count * sizeof *order->held);
    return succeeded;
}

bool clf_perf_hold(struct clf_perf_order *order, struct clf_perf_block *block, size_t at,
                   uint32_t event, uint64_t time)
{
    if (order->count == order->capacity) {
        order->capacity = order->capacity ? 2 * order->capacity : 256;
        order->held = clf_resize(order->held, order->capacity, sizeof *order->held);
        free(order->scratch);
        order->scratch = clf_resize(NULL, order->capacity, sizeof *order->scratch);
    }
    order->held[order->count++] = (struct clf_perf_held){time, block, (uint32_t)at, event};
    block->references++;
    if (time > order->latest)
        order->latest = time;
    if (order->count < CLF_PERF_HELD_RECORDS_MAX && order->blocks.in_use < BLOCKS_MAX)
        return true;
    order->has_released_early = true;
    return release(order, 0, 2);
}

bool clf_perf_end_round(struct clf_perf_order *order)
{
    uint64_t time = order->latest_of_last_round;
    order->latest_of_last_round = order->latest;
    return release(order, time, 1);
}

bool clf_perf_release_all(struct clf_perf_order *order)
{
    return release(order, UINT64_MAX, 1);
}

void clf_perf_order_deinit(struct clf_perf_order *order)
{
    for (size_t i = 0; i < order->count; i++)
        clf_perf_block_release(&order->blocks, order->held[i].block);
    clf_perf_block_pool_deinit(&order->blocks);
    free(order->held);
    free(order->scratch);
}
