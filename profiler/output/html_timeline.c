/* The page's timeline, which html/times.js reads. It may hold a million slices, so it is packed by
 * the bit: six to a base64 digit, highest first.
 *
 * Each path is its number of slices less one, and then three columns with a value for each slice:
 * the empty slices before it; its samples less one; and how far its period is from what the path's
 * mean would give, with the sign as the lowest bit. A column is a number that is 0 if all its
 * values are, and otherwise their order plus one; and then the values. All are Exp-Golomb codes.
 *
 * Uneven periods do not compress. Where they would take megabytes, that last column has only the
 * logarithm of the ratio to what the mean would give, in whole steps. The paths then follow a
 * column of every slice's exact period, to which the page scales its parts. */
#include "output/html_parts.h"

#include "base/memory.h"
#include "profile/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    DIGIT_BITS = 6,
    /* docs/timeline.md states these two. A step is just under 1%. */
    EXACT_PERIOD_DIGITS_MAX = 2000000,
    STEPS_IN_DOUBLING = 70,
};

struct bits {
    FILE *stream; /* or NULL, only to count */
    unsigned digit, count;
    size_t total;
};

static void put_bits(struct bits *bits, uint64_t value, unsigned count)
{
    bits->total += count;
    while (bits->stream && count-- > 0) {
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
    size_t usual = lengths > count && count > 0 ? (lengths - 1) / count : 0;
    unsigned order = usual < 63 ? (unsigned)usual : 63;
    put_code(bits, lengths ? order + 1 : 0, 0);
    for (size_t i = 0; lengths && i < count; i++)
        put_code(bits, values[i], order);
}

struct packer {
    const struct clf_view *view;
    struct clf_timeline timeline;
    uint64_t *values; /* room for one of every slice */
    struct bits bits;
    bool rounds;
};

static uint64_t exact_code(struct clf_weight slice, struct clf_weight path)
{
    uint64_t expected = path.period / path.samples * slice.samples;
    return slice.period >= expected ? 2 * (slice.period - expected)
                                    : 2 * (expected - slice.period) - 1;
}

/* A period of 0 has no logarithm, so a quarter stands for it. */
static uint64_t rounded_code(struct clf_weight slice, struct clf_weight path)
{
    if (path.period == 0)
        return 0;
    double expected = (double)path.period / (double)path.samples * (double)slice.samples;
    long steps = lround(STEPS_IN_DOUBLING * log2(fmax((double)slice.period, 0.25) / expected));
    return (uint64_t)(steps >= 0 ? 2 * steps : -2 * steps - 1);
}

static void put_periods(struct packer *packer, uint32_t path)
{
    const struct clf_timeline *timeline = &packer->timeline;
    const struct clf_slice *slices = timeline->slices + timeline->first_of[path];
    size_t count = timeline->first_of[path + 1] - timeline->first_of[path];
    for (size_t i = 0; i < count; i++)
        packer->values[i] = (packer->rounds ? rounded_code : exact_code)(
            slices[i].weight, packer->view->paths[path].weight);
    put_column(&packer->bits, packer->values, count);
}

static size_t period_digits(struct packer trial, bool rounds)
{
    trial.bits = (struct bits){0};
    trial.rounds = rounds;
    for (uint32_t path = 0; path < trial.view->path_count; path++)
        put_periods(&trial, path);
    return trial.bits.total / DIGIT_BITS;
}

static void put_slice_periods(struct packer *packer)
{
    const struct clf_timeline *timeline = &packer->timeline;
    uint64_t *periods = clf_alloc(timeline->slice_count, sizeof *periods);
    for (size_t i = 0; i < timeline->first_of[packer->view->path_count]; i++)
        periods[timeline->slices[i].number - timeline->first_slice] +=
            timeline->slices[i].weight.period;
    put_column(&packer->bits, periods, timeline->slice_count);
    free(periods);
}

static void put_path(struct packer *packer, uint32_t path)
{
    const struct clf_timeline *timeline = &packer->timeline;
    const struct clf_slice *slices = timeline->slices + timeline->first_of[path];
    size_t count = timeline->first_of[path + 1] - timeline->first_of[path];
    uint64_t *values = packer->values;
    put_code(&packer->bits, count - 1, 0);
    for (size_t i = 0; i < count; i++)
        values[i] = slices[i].number - (i ? slices[i - 1].number + 1 : timeline->first_slice);
    put_column(&packer->bits, values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = slices[i].weight.samples - 1;
    put_column(&packer->bits, values, count);
    put_periods(packer, path);
}

void clf_html_put_timeline(const struct clf_view *view, const uint32_t *order, FILE *stream)
{
    struct packer packer = {.view = view, .bits.stream = stream};
    struct clf_timeline *timeline = &packer.timeline;
    if (!clf_timeline_init(timeline, view)) {
        fputs(",\n\"timeline\":null", stream);
        return;
    }
    packer.values = clf_alloc(timeline->slice_count, sizeof *packer.values);
    size_t exact = period_digits(packer, false);
    packer.rounds = exact > EXACT_PERIOD_DIGITS_MAX && period_digits(packer, true) < exact / 2;
    fprintf(stream, ",\n\"timeline\":{\"from\":%" PRIu64 ",\"until\":%" PRIu64,
            view->profile->log_from, view->profile->log_until);
    fprintf(stream,
            ",\"sliceLength\":%" PRIu64 ",\"firstSlice\":%" PRIu64 ",\"sliceCount\":%" PRIu64
            ",\"entries\":%zu,\"stepsInDoubling\":%d,\"paths\":\"",
            timeline->slice_length, timeline->first_slice, timeline->slice_count,
            timeline->first_of[view->path_count], packer.rounds ? STEPS_IN_DOUBLING : 0);
    if (packer.rounds)
        put_slice_periods(&packer);
    for (uint32_t i = 0; i < view->path_count; i++)
        put_path(&packer, order[i]);
    put_bits(&packer.bits, 0, DIGIT_BITS - 1);
    fputs("\"}", stream);
    free(packer.values);
    clf_timeline_deinit(timeline);
}
