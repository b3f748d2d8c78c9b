/* The gate's false alarms and its power, on recordings drawn from known shares. */
#include "support/random.h"
#include "support/test.h"

#include "base/memory.h"
#include "profile/gate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RUNS = 400,
    LONG_RUNS = 100, /* of recordings with LONG samples */
    LONG = 10000,
    DEPTH_MAX = 16,
    RESOLUTION = 1 << 30,
};

enum periods {
    EQUAL,
    VARIED,      /* over a factor of 1,000, as when perf adapts them to a rate */
    BY_FUNCTION, /* some functions have few and heavy samples */
};

/* Function 0 has `hot` of the samples, and the others share the rest evenly or by Zipf's law. With
 * `is_tree`, functions call each other as the nodes of a binary heap, and else main calls each. */
struct program {
    const char *name;
    uint32_t functions;
    double hot;
    bool is_even, is_tree;
    enum periods periods;
    unsigned samples[CLF_SIDES];
};

struct recording {
    struct clf_profile profile;
    struct clf_view view;
};

static uint64_t seed = 1;

static double uniform(void)
{
    return random_below(&seed, RESOLUTION) / (double)RESOLUTION;
}

static uint32_t draw_function(const struct program *program, double hot)
{
    if (uniform() < hot)
        return 0;
    return program->is_even ? 1 + random_below(&seed, program->functions - 1)
                            : (uint32_t)pow(program->functions, uniform());
}

static uint64_t draw_period(const struct program *program, uint32_t function)
{
    if (program->periods == VARIED)
        return (uint64_t)(1000 * pow(1000, uniform()));
    return program->periods == BY_FUNCTION && function % 8 == 7 ? 20000 : 1000;
}

static uint32_t frame_named(struct clf_profile *profile, const char *prefix, uint32_t number)
{
    char name[32];
    snprintf(name, sizeof name, "%s%u", prefix, number);
    return clf_profile_add_frame(profile, &(struct clf_frame){.symbol = name});
}

/* `cuts` has the part of each function's cost that this run is spared. */
static uint32_t draw_drifting(const struct program *program, double hot, const double *cuts)
{
    for (;;) {
        uint32_t function = draw_function(program, hot);
        if (cuts[function] == 0 || uniform() >= cuts[function])
            return function;
    }
}

static void record(struct recording *recording, const struct program *program, unsigned samples,
                   double hot, double drift)
{
    static const struct clf_view_options options;
    struct clf_profile *profile = &recording->profile;
    *profile = (struct clf_profile){0};
    clf_profile_add_event(profile, "cycles", "cycles");
    uint32_t *frame_of = clf_alloc(program->functions, sizeof *frame_of),
             root = frame_named(profile, "main", 0);
    double *cuts = clf_alloc(program->functions, sizeof *cuts);
    for (uint32_t i = 0; drift > 0 && i < program->functions; i++)
        cuts[i] = drift * uniform();
    for (unsigned i = 0; i < samples; i++) {
        uint32_t frames[DEPTH_MAX], depth = 0, leaf = draw_drifting(program, hot, cuts),
                                    function = leaf;
        do {
            if (!frame_of[function])
                frame_of[function] = frame_named(profile, "f", function);
            frames[depth++] = frame_of[function];
        } while (program->is_tree && (function /= 2) > 0);
        frames[depth++] = root;
        clf_profile_add_stack(profile, &(struct clf_stack){.frames = frames,
                                                           .depth = depth,
                                                           .samples = 1,
                                                           .period = draw_period(program, leaf)});
    }
    free(cuts);
    free(frame_of);
    clf_view_init(&recording->view, profile, &options);
}

/* Percentages of the runs. */
struct rates {
    double failed, failed_without_noise;
};

static struct rates run_gate(const struct program *program, double growth, double threshold,
                             double drift)
{
    struct rates rates = {0};
    int runs = program->samples[CLF_AFTER] < LONG ? RUNS : LONG_RUNS;
    for (int run = 0; run < runs; run++) {
        struct recording sides[CLF_SIDES];
        for (int side = 0; side < CLF_SIDES; side++)
            record(&sides[side], program, program->samples[side],
                   program->hot + side * growth / 100, drift);
        struct clf_diff diff;
        clf_diff_init(&diff, &sides[CLF_BEFORE].view, &sides[CLF_AFTER].view);
        assert_true(diff.knows_noise);
        for (int round = 0; round < 2; round++, diff.knows_noise = false) {
            struct clf_gate gate;
            clf_gate_init(&gate, &diff, threshold, (const char *[]){"a", "b"});
            *(diff.knows_noise ? &rates.failed : &rates.failed_without_noise) +=
                100.0 / runs * (gate.verdict != CLF_GATE_PASSED);
            clf_gate_deinit(&gate);
        }
        clf_diff_deinit(&diff);
        for (int side = 0; side < CLF_SIDES; side++) {
            clf_view_deinit(&sides[side].view);
            clf_profile_deinit(&sides[side].profile);
        }
    }
    print_message("%-34s %+3.0f points: %5.1f%% fail; %5.1f%% by the threshold alone\n",
                  program->name, growth, rates.failed, rates.failed_without_noise);
    return rates;
}

/* A threshold of 0 leaves the whole task to the noise. */
TEST(identical_programs_rarely_fail)
{
    static const struct program programs[] = {
        {"2 functions", 2, 0.5, true, false, EQUAL, {1000, 1000}},
        {"20 even functions", 20, 0.05, true, false, EQUAL, {900, 900}},
        {"300 even functions", 300, 0, true, false, EQUAL, {1000, 1000}},
        {"a tree of 2,000", 2000, 0.2, false, true, EQUAL, {1000, 1000}},
        {"100 samples", 30, 0.2, false, true, EQUAL, {100, 100}},
        {"3,000 samples, then 100", 200, 0, true, false, EQUAL, {3000, 100}},
        {"100 samples, then 3,000", 200, 0.3, false, true, EQUAL, {100, 3000}},
        {"varied periods", 50, 0.2, false, true, VARIED, {1000, 1000}},
        {"periods that go by function", 50, 0.2, false, true, BY_FUNCTION, {1000, 1000}},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(programs); i++) {
        struct rates rates = run_gate(&programs[i], 0, 0, 0);
        assert_true(rates.failed < 5);
        assert_true(rates.failed_without_noise > 90);
    }
}

/* A change about one half is the hardest to see. */
TEST(ten_points_in_a_thousand_samples_are_caught)
{
    static const struct program programs[] = {
        {"new, in a tree of 2,000", 2000, 0, false, true, EQUAL, {1000, 1000}},
        {"10%, in a tree of 2,000", 2000, 0.1, false, true, EQUAL, {1000, 1000}},
        {"45%, in a tree of 2,000", 2000, 0.45, false, true, EQUAL, {1000, 1000}},
        {"45%, among 300 even functions", 300, 0.45, true, false, EQUAL, {1000, 1000}},
        {"45%, of 2 functions", 2, 0.45, true, false, EQUAL, {1000, 1000}},
    };
    for (size_t i = 0; i < CLF_COUNT_OF(programs); i++)
        assert_true(run_gate(&programs[i], 10, 2, 0).failed > (programs[i].hot < 0.2 ? 99 : 92));
}

/* Each function's cost varies by up to 30% from run to run, as on a busy machine. */
TEST(drift_is_noise_but_hides_no_large_change)
{
    static const struct program program = {
        "12 even functions that drift", 12, 0.1, true, true, EQUAL, {LONG, LONG}};
    struct rates rates = run_gate(&program, 0, 2, 0.3);
    assert_true(rates.failed < 5);
    assert_true(rates.failed_without_noise > 40);
    assert_true(run_gate(&program, 10, 2, 0.3).failed > 85);
}

TEST(long_steady_recordings_show_small_changes)
{
    static const struct program program = {
        "a steady tree of 200", 200, 0.3, false, true, EQUAL, {LONG, LONG}};
    assert_true(run_gate(&program, 4, 2, 0).failed > 90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(identical_programs_rarely_fail),
        cmocka_unit_test(ten_points_in_a_thousand_samples_are_caught),
        cmocka_unit_test(drift_is_noise_but_hides_no_large_change),
        cmocka_unit_test(long_steady_recordings_show_small_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
