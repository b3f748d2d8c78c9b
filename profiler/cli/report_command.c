/* `clearfiber report`. The work is in input/analysis.c and the writers of output/. */
#include "cli/options.h"
#include "output/formats.h"
#include "output/output_file.h"

#include <unistd.h>

static bool suit_each_other(const struct clf_options *options, clf_writer *writer,
                            struct clf_error *error)
{
    if (options->fail_above >= 0)
        return clf_fail(error, "bad_usage", "--fail-above is for `clearfiber diff`");
    if (writer != clf_write_text && (options->layout.as_tree || options->layout.function))
        return clf_fail(error, "bad_usage", "--tree and --calls are for the text format");
    if (options->layout.as_tree && options->layout.function)
        return clf_fail(error, "bad_usage", "give --tree or --calls, not both");
    if (writer == clf_write_pprof &&
        (!options->output || clf_is_standard_output(options->output)) && isatty(STDOUT_FILENO))
        return clf_fail(error, "bad_usage", "pprof is binary; give -o FILE, or redirect it");
    return true;
}

static void write_report(const struct clf_options *options, const struct clf_format *format,
                         const struct clf_analysis *analysis, struct clf_error *error)
{
    struct clf_output_file output;
    if (!clf_output_open(&output, options->output, error))
        return;
    bool shows_notes = clf_format_shows_notes(format, output.stream);
    format->write_report(&(struct clf_report){&analysis->view, &analysis->notes, &options->layout},
                         output.stream);
    if (clf_output_close(&output, error) && !shows_notes)
        clf_analysis_say_notes(analysis, NULL);
}

static int run(struct clf_options *options, struct clf_error *error)
{
    struct clf_texts *files = &options->operands;
    struct clf_report_layout *layout = &options->layout;
    if (files->count == 0)
        clf_texts_add(files, "perf.data");
    if (!layout->title)
        layout->title = files->count > 1 ? "merged recordings" : files->items[0];

    const struct clf_format *format =
        clf_choose_format(options->format, options->output, false, error);
    if (format && format->is_for_programs)
        options->analysis.view.full_names = options->analysis.view.whole_notes = true;
    struct clf_analysis analysis = {0};
    if (format && suit_each_other(options, format->write_report, error) &&
        clf_output_spares_inputs(options->output, files->items, files->count, error) &&
        clf_analysis_init(&analysis, &options->analysis, files->items, files->count, error) &&
        (!layout->function || clf_analysis_has_function(&analysis, layout->function, error)))
        write_report(options, format, &analysis, error);
    clf_analysis_deinit(&analysis);
    return 0;
}

const struct clf_command clf_report_command = {
    .id = CLF_REPORT,
    .name = "report",
    .summary = "turn recordings into a report or a flame graph",
    .help_before_options =
        "Usage: clearfiber report [OPTIONS] [FILE...]\n"
        "\n"
        "Turns recordings into one report. A FILE is perf.data (the default), `perf script` text, "
        "folded\n"
        "stacks, pprof or a gperftools profile, gzipped or not; - is standard input.\n"
        "\n",
    .help_after_options =
        "\n"
        "Exit status: 0 done, even if the result is marked partial; 2 could not be done.\n"
        "\n"
        "Examples:\n"
        "  clearfiber report                         the hottest functions in perf.data\n"
        "  clearfiber report -o flame.html           an interactive flame graph\n"
        "  clearfiber report --calls parse_request   who calls it, and what it calls\n"
        "  clearfiber report --by line --focus '^parse_' --collapse libc\n",
    .operands = CLF_FILES,
    .reads_standard_input = true,
    .run = run,
};
