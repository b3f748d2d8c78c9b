/* Puts records in order of time, so that a sample meets the mappings of its moment.
 *
 * In each round perf empties one processor's buffer after another. A record of the next round may
 * thus be older than some of this one, but not older than any of the round before. So the end of a
 * round releases what is no later than the previous round's latest record.
 *
 * Old recordings mark no rounds, and huge buffers make huge ones. Past a limit, the oldest records
 * are released early. */
#include "input/perf/recording.h"

#include "base/memory.h"

#include <stdlib.h>

#define BLOCKS_MAX (CLF_PERF_HELD_BYTES_MAX / CLF_PERF_BLOCK_SIZE)

struct clf_perf_held {
    uint64_t time;
    struct clf_perf_block *block;
    uint32_t at, event;
};

struct clf_perf_block *clf_perf_block_take(struct clf_perf_order *order)
{
    struct clf_perf_block *block = order->spare_blocks;
    if (block)
        order->spare_blocks = block->next_spare;
    else
        block = clf_resize(NULL, 1, sizeof *block);
    block->users = 1;
    order->blocks_in_use++;
    return block;
}

void clf_perf_block_release(struct clf_perf_order *order, struct clf_perf_block *block)
{
    if (!block || --block->users > 0)
        return;
    block->next_spare = order->spare_blocks;
    order->spare_blocks = block;
    order->blocks_in_use--;
}

static size_t end_of_run(const struct clf_perf_held *held, size_t start, size_t count)
{
    size_t end = start < count ? start + 1 : count;
    while (end < count && held[end - 1].time <= held[end].time)
        end++;
    return end;
}

/* A stable merge of the runs that are already there: one for each buffer that perf emptied. */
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

static bool deliver(struct clf_perf_recording *recording, const struct clf_perf_held *held)
{
    struct clf_perf_block *block = held->block;
    struct clf_cursor bytes =
        clf_cursor_over(block->bytes + held->at, CLF_PERF_BLOCK_SIZE - held->at,
                        block->offset + (block->is_inflated ? 0 : held->at));
    struct clf_perf_record record = clf_perf_next_record(&bytes);
    bool succeeded = clf_perf_deliver(recording, &record, held->event);
    recording->order.released_until = held->time;
    clf_perf_block_release(&recording->order, block);
    return succeeded;
}

/* Releases the records up to `time`, and more until `share` of the limits is enough. */
static bool release(struct clf_perf_recording *recording, uint64_t time, size_t share)
{
    struct clf_perf_order *order = &recording->order;
    sort(order);
    size_t done = 0;
    bool succeeded = true;
    while (succeeded && done < order->count &&
           (order->held[done].time <= time || order->blocks_in_use > BLOCKS_MAX / share ||
            order->count - done > CLF_PERF_HELD_RECORDS_MAX / share))
        succeeded = deliver(recording, &order->held[done++]);
    order->count -= done;
    if (done > 0)
        memmove(order->held, order->held + done, order->count * sizeof *order->held);
    return succeeded;
}

bool clf_perf_hold(struct clf_perf_recording *recording, struct clf_perf_block *block, size_t at,
                   uint32_t event, uint64_t time)
{
    struct clf_perf_order *order = &recording->order;
    if (order->count == order->capacity) {
        order->capacity = order->capacity ? 2 * order->capacity : 256;
        order->held = clf_resize(order->held, order->capacity, sizeof *order->held);
        free(order->scratch);
        order->scratch = clf_resize(NULL, order->capacity, sizeof *order->scratch);
    }
    order->held[order->count++] = (struct clf_perf_held){time, block, (uint32_t)at, event};
    block->users++;
    if (time > order->latest)
        order->latest = time;
    if (order->count < CLF_PERF_HELD_RECORDS_MAX && order->blocks_in_use < BLOCKS_MAX)
        return true;
    order->overflowed = true;
    return release(recording, 0, 2);
}

bool clf_perf_end_round(struct clf_perf_recording *recording)
{
    struct clf_perf_order *order = &recording->order;
    uint64_t time = order->latest_of_last_round;
    order->latest_of_last_round = order->latest;
    return release(recording, time, 1);
}

bool clf_perf_release_all(struct clf_perf_recording *recording)
{
    return release(recording, UINT64_MAX, 1);
}

void clf_perf_order_deinit(struct clf_perf_order *order)
{
    for (size_t i = 0; i < order->count; i++)
        clf_perf_block_release(order, order->held[i].block);
    for (struct clf_perf_block *block = order->spare_blocks, *next; block; block = next) {
        next = block->next_spare;
        free(block);
    }
    free(order->held);
    free(order->scratch);
}
