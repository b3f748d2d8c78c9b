#include "base/escape.h"
#include "cli/analysis.h"
#include "cli/commands.h"
#include "output/output_file.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: clearfiber report [OPTIONS] [FILE...]\n"
    "\n"
    "Turns recordings into one report. A FILE is perf.data (the default), `perf script` text, "
    "folded\n"
    "stacks, pprof or a gperftools profile, gzipped or not; - is standard input.\n"
    "\n"
    "Output:\n"
    "  -o, --output OUT      replaced only once it is complete; its extension chooses the format\n"
    "  --format FORMAT       text, json, folded, svg, html, callgrind, dot or pprof\n"
    "  --tree                text: top-down, in place of the flat table\n"
    "  --calls FUNCTION      text: that function's callers and callees\n"
    "  --limit N             text: rows of the flat table (default 50; 0 is all)\n"
    "  --node-threshold PCT  tree and dot: leave out smaller functions (default 0.5)\n"
    "  --edge-threshold PCT  dot: leave out smaller calls (default 0.1)\n"
    "  --title TEXT          default: the file's name\n"
    "\n";

static const char examples[] =
    "\n"
    "Exit status: 0 done, even if the result is marked partial; 2 could not be done.\n"
    "\n"
    "Examples:\n"
    "  clearfiber report                         the hottest functions in perf.data\n"
    "  clearfiber report -o flame.html           an interactive flame graph\n"
    "  clearfiber report --calls parse_request   who calls it, and what it calls\n"
    "  clearfiber report --by line --focus '^parse_' --collapse libc\n";

static const char *const formats[] = {
    "text txt", "json",      "folded collapsed", "svg",
    "html htm", "callgrind", "dot gv",           "pprof pb.gz pb pprof.gz",
};
static clf_writer *const writers[CLF_COUNT_OF(formats)] = {
    clf_write_text, clf_write_json,      clf_write_folded, clf_write_svg,
    clf_write_html, clf_write_callgrind, clf_write_dot,    clf_write_pprof,
};

static bool suit_each_other(const struct clf_report_options *options, clf_writer *writer,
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

static bool has_function(const struct clf_view *view, const char *name, struct clf_error *error)
{
    if (!name || clf_view_find_function(view, name) < view->function_count)
        return true;
    uint32_t *order = clf_view_functions_by_weight(view), i = 0;
    while (i < view->function_count && !strcasestr(view->functions[order[i]].name, name))
        i++;
    clf_fail(error, "bad_usage", "no sample has a function '%.200s'%s%.500s", name,
             i < view->function_count ? "; one has: " : "",
             i < view->function_count ? view->functions[order[i]].name : "");
    free(order);
    return false;
}

static void report(struct clf_report_options *options, struct clf_analysis *analysis,
                   struct clf_error *error)
{
    int format = clf_choose_format(options, formats, CLF_COUNT_OF(formats), error);
    struct clf_output_file output;
    if (options->files.count == 0)
        clf_texts_add(&options->files, "perf.data");
    if (!options->layout.title)
        options->layout.title =
            options->files.count > 1 ? "merged recordings" : options->files.items[0];
    if (format < 0 || !suit_each_other(options, writers[format], error) ||
        !clf_analysis_init(analysis, options, options->files.items, options->files.count, error) ||
        !has_function(&analysis->view, options->layout.function, error) ||
        !clf_output_open(&output, options->output, error))
        return;
    bool notes_are_in_sight =
        writers[format] == clf_write_text && output.stream == stdout && isatty(STDOUT_FILENO);
    writers[format](&(struct clf_report){&analysis->view, &analysis->notes, &options->layout},
                    output.stream);
    if (clf_output_close(&output, error) && !notes_are_in_sight)
        clf_say_notes(&analysis->notes, NULL);
}

int clf_report_command(int argc, char **argv)
{
    struct clf_report_options options;
    struct clf_analysis analysis = {0};
    struct clf_error error = {0};
    if (clf_report_options_init(&options, argc, argv, &error) && !options.help)
        report(&options, &analysis, &error);
    if (error.code)
        clf_say(error.message);
    else if (options.help)
        printf("%s%s%s", usage, clf_shared_options_help, examples);
    clf_analysis_deinit(&analysis);
    clf_report_options_deinit(&options);
    return error.code ? 2 : 0;
}
