#include "base/escape.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "output/diff_output.h"
#include "output/output_file.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROUNDING 1e-9 /* equal shares of different totals may differ by this */

static const char usage[] =
    "Usage: clearfiber diff [OPTIONS] BEFORE AFTER\n"
    "\n"
    "Compares each function's share of two recordings, of any kind that `clearfiber report` "
    "reads.\n"
    "\n"
    "Output:\n"
    "  -o, --output OUT      its extension chooses the format\n"
    "  --format FORMAT       text, json, or svg: a red-and-blue flame graph\n"
    "  --limit N             text: rows (default 50; 0 is all)\n"
    "  --fail-above POINTS   exit with 1 if a function's self or total share grew by more\n"
    "\n";

static const char examples[] = "\n"
                               "Exit status: 0 done; 1 past --fail-above; 2 could not be done.\n"
                               "\n"
                               "Examples:\n"
                               "  clearfiber diff old.data new.data -o change.svg\n"
                               "  clearfiber diff --fail-above 5 main.data branch.data\n";

static const char *const formats[] = {"text txt", "json", "svg"};
static clf_diff_writer *const writers[CLF_COUNT_OF(formats)] = {
    clf_write_diff_text, clf_write_diff_json, clf_write_diff_svg};

static bool read_sides(const struct clf_report_options *options,
                       struct clf_analysis sides[CLF_SIDES], struct clf_error *error)
{
    if (options->files.count != CLF_SIDES)
        return clf_fail(error, "bad_usage", "diff takes two recordings, BEFORE and AFTER");
    if (options->layout.as_tree || options->layout.function || options->layout.title)
        return clf_fail(error, "bad_usage",
                        "--tree, --calls and --title are for `clearfiber report`");
    for (size_t side = 0; side < CLF_SIDES; side++) {
        if (!clf_analysis_init(&sides[side], options, &options->files.items[side], 1, error))
            return false;
        if (sides[side].view.total.period == 0)
            return clf_fail(error, "bad_input", "%s has no samples to compare",
                            options->files.items[side]);
    }
    const struct clf_view *before = &sides[CLF_BEFORE].view, *after = &sides[CLF_AFTER].view;
    if (strcmp(before->event->name, after->event->name) != 0) {
        char *warning = clf_format("warning: comparing %s with %s; --event chooses",
                                   before->event->name, after->event->name);
        clf_say(warning);
        free(warning);
    }
    return true;
}

static bool grew_too_much(const struct clf_diff *diff, double limit)
{
    const struct clf_change *worst = diff->changes;
    for (uint32_t i = 1; i < diff->count; i++)
        if (clf_change_growth(&diff->changes[i]) > clf_change_growth(worst))
            worst = &diff->changes[i];
    if (limit < 0 || clf_change_growth(worst) <= limit + ROUNDING)
        return false;
    char *message = clf_format("%s grew by %.2f points, which is above %g", worst->name,
                               clf_change_growth(worst), limit);
    clf_say(message);
    free(message);
    return true;
}

static int compare(const struct clf_report_options *options, struct clf_analysis sides[CLF_SIDES],
                   struct clf_error *error)
{
    struct clf_output_file output;
    int format = clf_choose_format(options, formats, CLF_COUNT_OF(formats), error);
    if (format < 0 || !read_sides(options, sides, error) ||
        !clf_output_open(&output, options->output, error))
        return 2;
    struct clf_diff diff;
    clf_diff_init(&diff, &sides[CLF_BEFORE].view, &sides[CLF_AFTER].view);
    struct clf_diff_report report = {
        &diff,
        {options->files.items[CLF_BEFORE], options->files.items[CLF_AFTER]},
        {&sides[CLF_BEFORE].notes, &sides[CLF_AFTER].notes},
        options->layout.limit};
    bool notes_are_in_sight = format == 0 && output.stream == stdout && isatty(STDOUT_FILENO);
    writers[format](&report, output.stream);
    int status = clf_output_close(&output, error) ? 0 : 2;
    for (size_t side = 0; status == 0 && !notes_are_in_sight && side < CLF_SIDES; side++)
        clf_say_notes(&sides[side].notes, options->files.items[side]);
    if (status == 0 && grew_too_much(&diff, options->fail_above))
        status = 1;
    clf_diff_deinit(&diff);
    return status;
}

int clf_diff_command(int argc, char **argv)
{
    struct clf_report_options options;
    struct clf_analysis sides[CLF_SIDES] = {0};
    struct clf_error error = {0};
    int status = clf_report_options_init(&options, argc, argv, &error) ? 0 : 2;
    if (status == 0 && options.help)
        printf("%s%s%s", usage, clf_shared_options_help, examples);
    else if (status == 0)
        status = compare(&options, sides, &error);
    if (error.code)
        clf_say(error.message);
    for (size_t side = 0; side < CLF_SIDES; side++)
        clf_analysis_deinit(&sides[side]);
    clf_report_options_deinit(&options);
    return status;
}
