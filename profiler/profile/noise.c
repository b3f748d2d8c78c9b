#include "profile/noise.h"

#include "base/memory.h"
#include "profile/drift.h"

#include <math.h>
#include <stdlib.h>

/* The chance that sampling alone makes any share grow beyond its noise. Half is for the selves, and
 * half for the totals. It is well under the 5% that we promise, since real runs differ by more than
 * their sampling. */
#define FALSE_ALARMS 0.02

/* Drift widens an error at most to what so many samples a side have. A change that they would show
 * is therefore caught however many functions it moves. */
#define SAMPLES_AT_WORST_DRIFT 1000

/* The samples that count toward one share. */
struct subset {
    double period[CLF_SIDES], squares[CLF_SIDES];
    uint64_t fingerprint; /* of its paths on both sides */
};

/* The variance of a share is share * (1 - share) * this. With equal periods it is 1 / samples. */
static double unit_variance(const struct subset *all, int side)
{
    return all->squares[side] / all->period[side] / all->period[side];
}

static void add_path(struct subset *subset, int side, const struct clf_path *path, uint64_t mark)
{
    subset->period[side] += (double)path->weight.period;
    subset->squares[side] += path->squares;
    subset->fingerprint += mark;
}

static struct subset all_samples(const struct clf_view views[CLF_SIDES])
{
    struct subset all = {0};
    for (int side = 0; side < CLF_SIDES; side++)
        for (uint32_t i = 0; i < views[side].path_count; i++)
            add_path(&all, side, &views[side].paths[i], 0);
    return all;
}

static void sum_subsets(const struct clf_view *view, int side,
                        struct subset (*subsets)[CLF_MEASURES])
{
    uint32_t *seen_in =
        clf_alloc(view->function_count, sizeof *seen_in); /* a path's number plus one */
    for (uint32_t number = 0; number < view->path_count; number++) {
        const struct clf_path *path = &view->paths[number];
        uint64_t mark = view->path_keys.entries[number].hash * (2 * (uint64_t)side + 1);
        uint32_t function = 0;
        for (uint32_t i = 0; i < path->depth; i++) {
            function = view->function_at[path->locations[i]];
            if (seen_in[function] != number + 1)
                add_path(&subsets[function][CLF_TOTAL], side, path, mark);
            seen_in[function] = number + 1;
        }
        add_path(&subsets[function][CLF_SELF], side, path, mark);
    }
    free(seen_in);
}

/* The best estimate of the share if nothing has changed. */
static double pooled_share(const struct subset *all, const struct subset *subset)
{
    double sum = 0, samples = 0;
    for (int side = 0; side < CLF_SIDES; side++) {
        sum += subset->period[side] / all->period[side] / unit_variance(all, side);
        samples += 1 / unit_variance(all, side);
    }
    return sum / samples;
}

static double spread(double share)
{
    return fmax(share * (1 - share), 0);
}

/* Of two estimates, the larger. The pooled one holds where a side has few samples of the function
 * or none, and the observed one where the function's periods are unlike the others'. */
static double standard_error(const struct subset *all, const struct subset *subset)
{
    double pooled = 0, observed = 0;
    for (int side = 0; side < CLF_SIDES; side++) {
        double whole = all->period[side], share = subset->period[side] / whole;
        pooled += spread(pooled_share(all, subset)) * unit_variance(all, side);
        observed += ((1 - share) * (1 - share) * subset->squares[side] +
                     share * share * (all->squares[side] - subset->squares[side])) /
                    whole / whole;
    }
    return 100 * sqrt(fmax(pooled, observed));
}

/* The share's own code drifts, and so does the rest, which is the other part of the whole. */
static double error_with_drift(const struct subset *all, const struct subset *subset, double drift)
{
    double sampling = standard_error(all, subset), own = spread(pooled_share(all, subset));
    double most = 100 * sqrt(CLF_SIDES * own / SAMPLES_AT_WORST_DRIFT);
    return fmin(hypot(sampling, 100 * M_SQRT2 * drift * own), fmax(sampling, most));
}

static double find_drift(const struct subset *all, struct subset (*subsets)[CLF_MEASURES],
                         uint32_t count)
{
    /* With so few samples, drift could widen nothing. */
    if (unit_variance(all, CLF_BEFORE) + unit_variance(all, CLF_AFTER) >=
        (double)CLF_SIDES / SAMPLES_AT_WORST_DRIFT)
        return 0;
    struct clf_ratio *ratios = clf_alloc(count, sizeof *ratios);
    size_t ratio_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct subset *self = &subsets[i][CLF_SELF];
        if (self->period[CLF_BEFORE] > 0 && self->period[CLF_AFTER] > 0)
            ratios[ratio_count++] = (struct clf_ratio){
                log(self->period[CLF_AFTER] / self->period[CLF_BEFORE]),
                unit_variance(self, CLF_BEFORE) + unit_variance(self, CLF_AFTER)};
    }
    double drift = clf_estimate_drift(ratios, ratio_count);
    free(ratios);
    return drift;
}

/* The number of standard errors that a normal variable exceeds with this chance, by Newton's method
 * on the chance's logarithm. */
static double errors_for(double chance)
{
    chance = fmax(chance, 1e-100);
    double errors = sqrt(-2 * log(chance));
    for (int step = 0; step < 4; step++) {
        double tail = erfc(errors / M_SQRT2) / 2,
               density = exp(-errors * errors / 2) / sqrt(2 * M_PI);
        errors += log(tail / chance) * tail / density;
    }
    return errors;
}

/* `spreads` is the sum over the distinct shares that divide half of the chance. A share far from
 * one half leaves most of its part unused. Its error is small, so a large change is still seen; and
 * on real programs, this halves the alarms that come from a busy machine. */
static double noise_of(const struct subset *all, const struct subset *subset, double spreads,
                       double drift)
{
    double own = spread(pooled_share(all, subset));
    if (own == 0)
        return 0;
    double chance = FALSE_ALARMS / 2 * own / fmax(spreads, own);
    double caution = pow(own / spread(0.5), 2);
    return error_with_drift(all, subset, drift) * errors_for(chance * caution);
}

/* Samples with the usual periods, and these shares of the weight. */
static struct subset typical_subset(const struct subset *all, double before, double after)
{
    return (struct subset){
        .period = {before * all->period[CLF_BEFORE], after * all->period[CLF_AFTER]},
        .squares = {before * all->squares[CLF_BEFORE], after * all->squares[CLF_AFTER]}};
}

static double visible_in_new(const struct subset *all, double spreads, double drift)
{
    double low = 0, high = 1;
    for (int step = 0; step < 30; step++) {
        double share = (low + high) / 2;
        struct subset subset = typical_subset(all, 0, share);
        *(100 * share > noise_of(all, &subset, spreads, drift) ? &high : &low) = share;
    }
    return 100 * high;
}

void clf_noise_init(struct clf_noise *noise, const struct clf_view views[CLF_SIDES])
{
    uint32_t count = views[CLF_AFTER].function_count;
    struct subset all = all_samples(views),
                  (*subsets)[CLF_MEASURES] = clf_alloc(count, sizeof *subsets);
    for (int side = 0; side < CLF_SIDES; side++)
        sum_subsets(&views[side], side, subsets);

    /* Shares of the very same samples are one test, as a leaf's self and total are, or the totals
     * of a chain of callers. The first of them says which half it draws on. */
    struct clf_intern tests = {0};
    int *half_of_test = clf_alloc((size_t)count * CLF_MEASURES, sizeof *half_of_test);
    double spreads[CLF_MEASURES] = {0};
    for (int measure = 0; measure < CLF_MEASURES; measure++) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t known = tests.count;
            if (clf_intern(&tests, &subsets[i][measure].fingerprint, sizeof(uint64_t)) == known) {
                half_of_test[known] = measure;
                spreads[measure] += spread(pooled_share(&all, &subsets[i][measure]));
            }
        }
    }

    double drift = find_drift(&all, subsets, count);
    struct subset half = typical_subset(&all, 0.5, 0.5); /* the noisiest share */
    *noise = (struct clf_noise){
        .of = clf_alloc(count, sizeof *noise->of),
        .visible_in_any = noise_of(&all, &half, fmax(spreads[CLF_SELF], spreads[CLF_TOTAL]), drift),
        .visible_in_new = visible_in_new(&all, spreads[CLF_SELF], drift),
        .drift = 100 * drift};
    for (uint32_t i = 0; i < count; i++) {
        for (int measure = 0; measure < CLF_MEASURES; measure++) {
            const struct subset *subset = &subsets[i][measure];
            uint32_t test = clf_intern(&tests, &subset->fingerprint, sizeof(uint64_t));
            noise->of[i][measure] = (struct clf_uncertainty){
                standard_error(&all, subset),
                noise_of(&all, subset, spreads[half_of_test[test]], drift)};
            noise->visible_in_any = fmax(noise->visible_in_any, noise->of[i][measure].noise);
        }
    }
    noise->visible_in_any = fmin(noise->visible_in_any, 100);
    clf_intern_deinit(&tests);
    free(half_of_test);
    free(subsets);
}

void clf_noise_deinit(struct clf_noise *noise)
{
    free(noise->of);
}

static struct subset subset_of(const struct clf_frame_share *frame)
{
    return (struct subset){.period = {frame->period[CLF_BEFORE], frame->period[CLF_AFTER]},
                           .squares = {frame->squares[CLF_BEFORE], frame->squares[CLF_AFTER]}};
}

void clf_noise_of_frames(const struct clf_view views[CLF_SIDES], double drift,
                         struct clf_frame_share *frames, size_t count)
{
    struct subset all = all_samples(views);
    double spreads = 0;
    for (size_t i = 0; i < count; i++) {
        struct subset subset = subset_of(&frames[i]);
        spreads += frames[i].repeats_caller ? 0 : spread(pooled_share(&all, &subset));
    }
    for (size_t i = 0; i < count; i++) {
        struct subset subset = subset_of(&frames[i]);
        frames[i].noise = noise_of(&all, &subset, spreads, drift / 100);
    }
}

double clf_noise_of_one(const struct clf_view views[CLF_SIDES], const double shares[CLF_SIDES])
{
    struct subset all = all_samples(views);
    struct subset subset = typical_subset(&all, shares[CLF_BEFORE] / 100, shares[CLF_AFTER] / 100);
    return standard_error(&all, &subset) * errors_for(FALSE_ALARMS / 20);
}
