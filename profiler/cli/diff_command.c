/* `clearfiber diff`. The work is in input/analysis.c, profile/diff.c, profile/gate.c and output/.
 */
#include "base/say.h"
#include "cli/options.h"
#include "output/formats.h"
#include "output/output_file.h"

#include <string.h>

static bool suit_each_other(const struct clf_options *options, struct clf_error *error)
{
    if (options->operands.count != CLF_SIDES)
        return clf_fail(error, "bad_usage", "diff takes two recordings, BEFORE and AFTER");
    if (options->layout.as_tree || options->layout.function || options->layout.title)
        return clf_fail(error, "bad_usage",
                        "--tree, --calls and --title are for `clearfiber report`");
    return clf_output_spares_inputs(options->output, options->operands.items, CLF_SIDES, error);
}

static bool read_sides(const struct clf_options *options, struct clf_analysis sides[CLF_SIDES],
                       struct clf_error *error)
{
    const char *const *files = options->operands.items;
    struct clf_analysis_options analysis = options->analysis;
    analysis.in_base_units = true;
    for (size_t side = 0; side < CLF_SIDES; side++) {
        if (!clf_analysis_init(&sides[side], &analysis, &files[side], 1, error))
            return false;
        if (sides[side].view.total.period == 0)
            return clf_fail(error, "bad_input", "%s has no samples to compare", files[side]);
    }
    const char *before = sides[CLF_BEFORE].view.event->name;
    const char *after = sides[CLF_AFTER].view.event->name;
    if (strcmp(before, after) != 0)
        clf_say("warning: comparing %s with %s; --event chooses", before, after);
    return true;
}

static bool write_diff(const struct clf_options *options, const struct clf_format *format,
                       const struct clf_analysis sides[CLF_SIDES], const struct clf_diff *diff,
                       const struct clf_gate *gate, struct clf_error *error)
{
    const char *const *files = options->operands.items;
    struct clf_diff_report report = {diff,
                                     gate,
                                     {files[CLF_BEFORE], files[CLF_AFTER]},
                                     {&sides[CLF_BEFORE].notes, &sides[CLF_AFTER].notes},
                                     options->layout.limit};
    struct clf_output_file output;
    if (!clf_output_open(&output, options->output, error))
        return false;
    bool shows_notes = clf_format_shows_notes(format, output.stream);
    format->write_diff(&report, output.stream);
    if (!clf_output_close(&output, error))
        return false;
    for (size_t side = 0; !shows_notes && side < CLF_SIDES; side++)
        clf_analysis_say_notes(&sides[side], files[side]);
    return true;
}

/* Returns the exit status. */
static int announce(const struct clf_gate *gate, struct clf_error *error)
{
    for (size_t i = 0; i < gate->warning_count; i++)
        clf_say("warning: %s", gate->warnings[i]);
    if (gate->verdict == CLF_GATE_UNJUDGED)
        clf_fail(error, "missing_symbols", "%s", gate->reason);
    else if (gate->reason)
        clf_say("%s", gate->reason);
    return gate->verdict == CLF_GATE_FAILED;
}

static int run(struct clf_options *options, struct clf_error *error)
{
    const struct clf_format *format =
        clf_choose_format(options->format, options->output, true, error);
    if (format && format->is_for_programs)
        options->analysis.view.full_names = options->analysis.view.whole_notes = true;
    struct clf_analysis sides[CLF_SIDES] = {0};
    int status = 0;
    if (format && suit_each_other(options, error) && read_sides(options, sides, error)) {
        struct clf_diff diff;
        clf_diff_init(&diff, &sides[CLF_BEFORE].view, &sides[CLF_AFTER].view);
        struct clf_gate gate;
        clf_gate_init(&gate, &diff, options->fail_above, options->operands.items);
        if (write_diff(options, format, sides, &diff, &gate, error))
            status = announce(&gate, error);
        clf_gate_deinit(&gate);
        clf_diff_deinit(&diff);
    }
    for (size_t side = 0; side < CLF_SIDES; side++)
        clf_analysis_deinit(&sides[side]);
    return status;
}

const struct clf_command clf_diff_command = {
    .id = CLF_DIFF,
    .name = "diff",
    .summary = "compare two recordings",
    .help_before_options = "Usage: clearfiber diff [OPTIONS] BEFORE AFTER\n"
                           "\n"
                           "Compares each function's share of two recordings, of any kind that "
                           "`clearfiber report` reads.\n"
                           "\n",
    .help_after_options =
        "\n"
        "Exit status: 0 done; 1 past --fail-above; 2 could not be done, or judged.\n"
        "\n"
        "Examples:\n"
        "  clearfiber diff old.data new.data -o change.html\n"
        "  clearfiber diff --fail-above 5 main.data branch.data\n",
    .operands = CLF_FILES,
    .reads_standard_input = true,
    .run = run,
};
