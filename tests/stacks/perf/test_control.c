/* The negative controls: the check must catch each planted fault, name its cause,
 * and pass the mode that the fault does not touch.
 *
 * Usage: test_perf_control CLEARFIBER PROGRAM CONTROL */
#include "recording.h"
#include "support/test.h"

#include <err.h>
#include <string.h>

#define UNTERMINATED "unterminated_fiber_stack"

static const struct expectation {
    const char *control, *mode, *workload;
    const char *cause;           /* NULL: the stacks are sound */
    const char *last_good_frame; /* NULL: any */
    double min_percent;          /* of samples, put down to that cause there */
    bool stacked_unknown;        /* as many show stacked unknown frames */
    const char *other_cause;     /* which may appear as well */
    const char *option, *value;  /* for the check */
} expectations[] = {
    {"sound", "fp", "switch", .cause = NULL},
    {"sound", "dwarf", "switch", .cause = NULL},
    {"data_in_fp", "fp", "compute", UNTERMINATED, "control_root", .min_percent = 80,
     .stacked_unknown = true},
    {"data_in_fp", "dwarf", "compute", .cause = NULL},
    {"code_in_fp", "fp", "compute", UNTERMINATED, "control_root", .min_percent = 80},
    {"code_in_fp", "dwarf", "compute", .cause = NULL},
    {"no_cfi", "fp", "switch", .cause = NULL},
    /* A quarter of the samples land in the switch, but only 2% in an unoptimised build. */
    {"no_cfi", "dwarf", "switch", "no_cfi", "control_switch", .min_percent = 0.3,
     .option = "--tolerance", .value = "0.3"},
    /* The root still zeroes the frame pointer, which ends only a frame-pointer walk. */
    {"no_undefined", "fp", "compute", .cause = NULL},
    {"no_undefined", "dwarf", "compute", UNTERMINATED, "control_root", .min_percent = 80},
#ifdef __aarch64__
    /* Here Boost starts a context with whatever x29 its stack held, which is 0 in a new one. */
    {"boost", "fp", "compute", .cause = NULL},
#else
    {"boost", "fp", "compute", UNTERMINATED, NULL, .min_percent = 80},
#endif
    {"boost", "dwarf", "switch", "no_cfi", "jump_fcontext", .min_percent = 0.3,
     .other_cause = UNTERMINATED},

    /* Our own sound stacks, recorded badly: the fibers must not get the blame. */
    {"small_copy", "dwarf", "deep", "stack_copy_too_small", NULL, .min_percent = 5,
     .option = "--stack-size", .value = "512"},
};

static const char *clearfiber, *program;

static bool same(const char *expected, const char *text)
{
    return expected && strcmp(expected, text) == 0;
}

/* These programs have one thread, so start-up has ended by the first sample in their own code. */
static bool is_start_up_loss(const struct recording *recording, const json_t *group)
{
    struct script script = script_read(recording->file);
    const struct sample *first = script.samples, *end = first + script.count;
    while (first < end && strcmp(basename(first->leaf_object), basename(program)) != 0)
        first++;
    bool is_loss = first < end && is_stackless_at_start_up(group, &script, first);
    script_free(&script);
    return is_loss;
}

static void assert_no_other_cause(const struct recording *recording,
                                  const struct expectation *expected)
{
    const json_t *group;
    for (size_t i = 0; (group = json_array_get(recording->broken, i)); i++) {
        const char *cause = field_text(group, "cause");
        if (same(expected->cause, cause) || same(expected->other_cause, cause))
            assert_string_not_equal(field_text(group, "remedy"), "");
        else if (!is_beyond_our_reach(group) && !is_start_up_loss(recording, group))
            fail_msg("that fault was not planted: %s", json_dumps(group, JSON_INDENT(2)));
    }
}

static void check_meets_expectation(void **state)
{
    const struct expectation *expected = *state;
    struct recording recording =
        recording_make((struct request){clearfiber, expected->mode, program, expected->workload,
                                        expected->option, expected->value});
    assert_no_other_cause(&recording, expected);
    assert_verdict(&recording, !expected->cause);

    long samples = field_count(recording.mode, "samples");
    long least = (long)((double)samples * expected->min_percent / 100);
    if (expected->cause) {
        long blamed = recording_blamed(&recording, expected->cause, expected->last_good_frame);
        assert_in_range(blamed, least, samples - field_count(recording.mode, "complete"));
    }
    if (expected->stacked_unknown)
        assert_in_range(field_count(recording.mode, "stacked_unknown"), least, samples);
    recording_discard(&recording);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: %s CLEARFIBER PROGRAM CONTROL", argv[0]);
    clearfiber = argv[1];
    program = argv[2];

    enum {
        EXPECTATIONS = sizeof expectations / sizeof *expectations
    };
    struct CMUnitTest tests[EXPECTATIONS];
    size_t count = 0;
    for (const struct expectation *e = expectations; e < expectations + EXPECTATIONS; e++) {
        if (same(e->control, argv[3])) {
            tests[count++] = (struct CMUnitTest){.name = e->mode,
                                                 .test_func = check_meets_expectation,
                                                 .initial_state = (void *)(uintptr_t)e};
        }
    }
    if (count == 0)
        errx(2, "no control is named %s", argv[3]);
    return _cmocka_run_group_tests(argv[3], tests, count, NULL, NULL);
}
