/* `clearfiber report`. The work is in input/analysis.c and the writers of output/. */
#include "base/say.h"
#include "cli/options.h"
#include "output/formats.h"
#include "output/output_file.h"

#include <string.h>
#include <unistd.h>

static bool source_options_suit(const struct clf_options *options, clf_writer *writer,
                                struct clf_error *error)
{
    const struct clf_report_layout *layout = &options->layout;
    for (size_t i = 0; i < options->source_maps.count; i++)
        if (!strchr(options->source_maps.items[i], '='))
            return clf_fail(error, "bad_usage",
                            "--source-map takes OLD=NEW, such as /build/server=.; not '%.500s'",
                            options->source_maps.items[i]);
    if (!layout->source_of)
        return true;
    if (writer != clf_write_text)
        return clf_fail(
            error, "bad_usage", "--source is for the text format%s",
            writer == clf_write_html ? "; the page has the hot functions' source without it" : "");
    if (layout->as_tree || layout->function || layout->without_source)
        return clf_fail(error, "bad_usage", "give --source or %s, not both",
                        layout->as_tree    ? "--tree"
                        : layout->function ? "--calls"
                                           : "--no-source");
    return options->analysis.view.by == CLF_BY_FUNCTION ||
           clf_fail(error, "bad_usage", "--source shows a function, so it takes no other --by");
}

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
    return source_options_suit(options, writer, error);
}

static void write_report(const struct clf_options *options, const struct clf_format *format,
                         const struct clf_analysis *analysis, struct clf_error *error)
{
    struct clf_output_file output;
    if (!clf_output_open(&output, options->output, error))
        return;
    bool shows_notes = clf_format_shows_notes(format, output.stream);
    struct clf_source_files sources = {.named = &analysis->profile.sources,
                                       .maps = &options->source_maps,
                                       .sysroot = options->analysis.search.sysroot};
    format->write_report(&(struct clf_report){&analysis->view, &analysis->notes, &options->layout,
                                              analysis->profile.notes_sources ? &sources : NULL},
                         output.stream);
    if (clf_output_close(&output, error) && !shows_notes) {
        clf_analysis_say_notes(analysis, NULL);
        uint32_t files = clf_source_files_read(&sources);
        if (format->write_report == clf_write_html && files > 0)
            clf_say("The page holds source code from %u file%s; --no-source leaves it out.", files,
                    files == 1 ? "" : "s");
    }
    clf_source_files_deinit(&sources);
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
    bool is_page = format && format->write_report == clf_write_html;
    options->analysis.logs_times = is_page;
    options->analysis.notes_sources = layout->source_of || (is_page && !layout->without_source);
    const char *function = layout->source_of ? layout->source_of : layout->function;
    struct clf_analysis analysis = {0};
    if (format && suit_each_other(options, format->write_report, error) &&
        clf_output_spares_inputs(options->output, files->items, files->count, error) &&
        clf_analysis_init(&analysis, &options->analysis, files->items, files->count, error) &&
        (!function || clf_analysis_has_function(&analysis, function, error)))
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
        "  clearfiber report --source parse_request  what each of its lines costs\n"
        "  clearfiber report --by line --focus '^parse_' --collapse libc\n",
    .operands = CLF_FILES,
    .reads_standard_input = true,
    .run = run,
};
