/* All that `report` and `diff` do with an input of any format. Its size chooses the options. */
#include "written.h"

#include "input/analysis.h"
#include "output/formats.h"

static bool analyse(struct clf_analysis *analysis, const struct clf_analysis_options *options,
                    const uint8_t *data, size_t size)
{
    struct clf_error error = {0};
    const char *path = fuzz_file(data, size);
    bool succeeded = clf_analysis_init(analysis, options, &path, 1, &error);
    FUZZ_REQUIRE(succeeded || error.code);
    return succeeded;
}

static void write_reports(const struct clf_analysis *analysis)
{
    const struct clf_view *view = &analysis->view;
    struct clf_report_layout layout = {.title = "input", .node_threshold = 0.5};
    struct clf_report report = {view, &analysis->notes, &layout, NULL};
    for (size_t i = 0; i < clf_format_count; i++) {
        clf_formats[i].write_report(&report, written_begin());
        written_check(clf_formats[i].name);
    }
    layout.as_tree = view->function_count % 2 == 0;
    layout.function = layout.as_tree ? NULL : view->functions[view->function_count / 2].name;
    clf_write_text(&report, written_begin());
    written_check("text");
}

static void write_diffs(const struct clf_analysis *before, const struct clf_analysis *after)
{
    struct clf_diff diff;
    struct clf_gate gate;
    struct clf_diff_report report = {
        &diff, &gate, {"before", "after"}, {&before->notes, &after->notes}, 0};
    clf_diff_init(&diff, &before->view, &after->view);
    clf_gate_init(&gate, &diff, 5, report.names);
    for (size_t i = 0; i < clf_format_count; i++) {
        if (!clf_formats[i].write_diff)
            continue;
        clf_formats[i].write_diff(&report, written_begin());
        written_check(clf_formats[i].name);
    }
    clf_gate_deinit(&gate);
    clf_diff_deinit(&diff);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned choice = (unsigned)(size * 0x9e3779b97f4a7c15 >> 56);
    struct clf_analysis_options options = {
        .in_base_units = true,
        .logs_times = true,
        .search = fuzz_empty_search,
        .view = {.counts_samples = choice & 1,
                 .threads_are_roots = choice & 2,
                 .whole_notes = choice & 4,
                 .by = choice & 8 ? CLF_BY_FUNCTION : (choice >> 4) % (CLF_BY_LABEL + 1)}};
    struct clf_analysis whole, part = {0};
    if (analyse(&whole, &options, data, size)) {
        write_reports(&whole);
        /* Most formats can be read when they are cut short, and then have other shares. */
        bool has_part = analyse(&part, &options, data, size / 4 * 3) && part.view.total.period > 0;
        const struct clf_analysis *other = has_part ? &part : &whole;
        if (whole.view.total.period > 0)
            write_diffs(choice & 16 ? other : &whole, choice & 16 ? &whole : other);
    }
    clf_analysis_deinit(&part);
    clf_analysis_deinit(&whole);
    return 0;
}
