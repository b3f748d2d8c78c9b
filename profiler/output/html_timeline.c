/* The page's timeline, which html/times.js reads. It may hold a million slices, so it is packed by
 * the bit: six to a base64 digit, highest first.
 *
 * Each path is its number of slices less one, and then three columns with a value for each slice:
 * the empty slices before it; its samples less one; and how far its period is from what the path's
 * mean would give, with the sign as the lowest bit. A column is a number that is 0 if all its
 * values are, and otherwise their order plus one; and then the values. All are Exp-Golomb codes. */
#include "output/html_parts.h"

#include "base/memory.h"
#include "profile/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DIGIT_BITS = 6
};

struct bits {
    FILE *stream;
    unsigned digit, count;
};

static void put_bits(struct bits *bits, uint64_t value, unsigned count)
{
    while (count-- > 0) {
        bits->digit = bits->digit << 1 | (unsigned)(value >> count & 1);
        if (++bits->count == DIGIT_BITS) {
            putc_unlocked(CLF_HTML_DIGITS[bits->digit], bits->stream);
            bits->digit = bits->count = 0;
        }
    }
}

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static void put_code(struct bits *bits, uint64_t value, unsigned order)
{
    uint64_t high = (value >> order) + 1;
    put_bits(bits, 0, bit_length(high >> 1));
    put_bits(bits, high, bit_length(high));
    put_bits(bits, value, order);
}

static void put_column(struct bits *bits, const uint64_t *values, size_t count)
{
    size_t lengths = 0;
    for (size_t i = 0; i < count; i++)
        lengths += bit_length(values[i]);
    /* The codes are shortest where the order is just under the values' usual length. */
    unsigned order = lengths > count && count > 0 ? (unsigned)((lengths - 1) / count) : 0;
    put_code(bits, lengths ? order + 1 : 0, 0);
    for (size_t i = 0; lengths && i < count; i++)
        put_code(bits, values[i], order);
}

/* `values` has room for one of every slice. */
static void put_path(struct bits *bits, const struct clf_timeline *timeline, uint32_t path,
                     struct clf_weight weight, uint64_t *values)
{
    const struct clf_slice *slices = timeline->slices + timeline->first_of[path];
    size_t count = timeline->first_of[path + 1] - timeline->first_of[path];
    put_code(bits, count - 1, 0);
    for (size_t i = 0; i < count; i++)
        values[i] = slices[i].number - (i ? slices[i - 1].number + 1 : timeline->first_slice);
    put_column(bits, values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = slices[i].weight.samples - 1;
    put_column(bits, values, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t period = slices[i].weight.period;
        uint64_t expected = weight.period / weight.samples * slices[i].weight.samples;
        values[i] = period >= expected ? 2 * (period - expected) : 2 * (expected - period) - 1;
    }
    put_column(bits, values, count);
}

void clf_html_put_timeline(const struct clf_view *view, const uint32_t *order, FILE *stream)
{
    struct clf_timeline timeline;
    if (!clf_timeline_init(&timeline, view)) {
        fputs(",\n\"timeline\":null", stream);
        return;
    }
    fprintf(stream, ",\n\"timeline\":{\"from\":%" PRIu64 ",\"until\":%" PRIu64,
            view->profile->log_from, view->profile->log_until);
    fprintf(stream,
            ",\"sliceLength\":%" PRIu64 ",\"firstSlice\":%" PRIu64 ",\"sliceCount\":%" PRIu64
            ",\"entries\":%zu,\"paths\":\"",
            timeline.slice_length, timeline.first_slice, timeline.slice_count,
            timeline.first_of[view->path_count]);
    struct bits bits = {.stream = stream};
    uint64_t *values = clf_alloc(timeline.slice_count, sizeof *values);
    for (uint32_t i = 0; i < view->path_count; i++)
        put_path(&bits, &timeline, order[i], view->paths[order[i]].weight, values);
    put_bits(&bits, 0, DIGIT_BITS - 1);
    fputs("\"}", stream);
    free(values);
    clf_timeline_deinit(&timeline);
}
