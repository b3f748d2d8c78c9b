/* The report for a terminal: a flat table, a top-down tree, or one function's callers and callees.
 */
#include "base/escape.h"
#include "output/report.h"

#include "base/memory.h"
#include "profile/calls.h"
#include "profile/tree.h"

#include <stdlib.h>
#include <string.h>

static const char *const groupings[] = {"function", "line", "file", "object", "thread", "label"};

static void put_line(FILE *stream, const char *before, const char *text)
{
    fputs(before, stream);
    clf_put_escaped(text, stream);
    fputc('\n', stream);
}

static void write_roots(const struct clf_view *view, FILE *stream)
{
    enum {
        SHOWN = 5
    };
    for (uint32_t i = 0; i < view->root_count && i < SHOWN; i++) {
        const struct clf_view_root *root = &view->roots[i];
        char *line = clf_format("%.2f%% start in the root %s (%s): %s.",
                                clf_view_percent(view, root->weight), root->name,
                                root->object ? basename(root->object) : CLF_UNKNOWN,
                                clf_root_reason(root->kind));
        put_line(stream, "  * ", line);
        free(line);
    }
    if (view->root_count > SHOWN)
        fprintf(stream, "  * --format json lists all %u roots.\n", view->root_count);
}

static void write_header(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    char *summary = clf_format("%s: %s: %s", report->layout->title, view->event->name,
                               clf_describe_weight(view, view->total).text);
    put_line(stream, "", summary);
    free(summary);
    write_roots(view, stream);
    for (size_t i = 0; i < report->notes->count; i++)
        put_line(stream, "  * ", report->notes->lines[i]);
    fputc('\n', stream);
}

static int width_of(uint64_t largest, const char *heading)
{
    size_t digits = strlen(clf_grouped(largest).text);
    return (int)(digits > strlen(heading) ? digits : strlen(heading));
}

static void write_heading(const struct clf_view *view, const char *share, FILE *stream)
{
    fprintf(stream, "%7s %*s %*s  ", share, width_of(view->total.period, "weight"), "weight",
            width_of(view->total.samples, "samples"), "samples");
}

static void write_weight(const struct clf_view *view, struct clf_weight weight, FILE *stream)
{
    fprintf(stream, "%6.2f%% %*s", clf_view_percent(view, weight),
            width_of(view->total.period, "weight"), clf_grouped(weight.period).text);
    fprintf(stream, " %*s  ", width_of(view->total.samples, "samples"),
            clf_grouped(weight.samples).text);
}

static void write_name(const struct clf_view *view, uint32_t number, FILE *stream)
{
    const struct clf_function *function = &view->functions[number];
    clf_put_escaped(function->short_name, stream);
    if (function->object && view->options->by != CLF_BY_OBJECT) {
        fputs("  (", stream);
        clf_put_escaped(basename(function->object), stream);
        fputc(')', stream);
    }
    fputc('\n', stream);
}

static void write_columns(const struct clf_view *view, const char *first, const char *second,
                          FILE *stream)
{
    const char *what = groupings[view->options->by];
    fprintf(
        stream,
        "Self is the %s's own share. Total adds what it calls, and counts a sample once however\n"
        "deep the recursion. Each has its weight, in ",
        what);
    clf_put_escaped(view->unit, stream);
    fputs(", and its number of samples.\n\n", stream);
    write_heading(view, first, stream);
    write_heading(view, second, stream);
    fprintf(stream, "%s\n", what);
}

static void write_flat(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    uint32_t *order = clf_view_functions_by_weight(view), limit = report->layout->limit;
    uint32_t shown = limit && limit < view->function_count ? limit : view->function_count;
    write_columns(view, "self", "total", stream);
    for (uint32_t i = 0; i < shown; i++) {
        write_weight(view, view->functions[order[i]].self, stream);
        write_weight(view, view->functions[order[i]].total, stream);
        write_name(view, order[i], stream);
    }
    if (shown < view->function_count)
        fprintf(stream, "... and %u more; --limit 0 shows all\n", view->function_count - shown);
    free(order);
}

struct row {
    uint32_t number;
    struct clf_weight weight;
};

static int compare_lighter(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->weight.period != b->weight.period)
        return a->weight.period < b->weight.period ? -1 : 1;
    return (a->number < b->number) - (a->number > b->number);
}

/* It keeps its own stack and does not recurse, since a tree may be 65,536 frames deep. */
static void write_tree(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    struct clf_tree tree;
    clf_tree_init(&tree, view);
    struct row *pending = clf_alloc(tree.count, sizeof *pending);
    bool has_left_out = false;
    write_columns(view, "total", "self", stream);
    for (size_t count = 1; count > 0;) {
        const struct clf_tree_node *node = &tree.nodes[pending[--count].number];
        if (node->depth > 0) {
            write_weight(view, node->total, stream);
            write_weight(view, node->self, stream);
            fprintf(stream, "%*s", (int)(node->depth < 200 ? node->depth - 1 : 200), "");
            write_name(view, node->function, stream);
        }
        size_t first = count;
        for (uint32_t child = node->first_child; child; child = tree.nodes[child].next_sibling) {
            if (clf_view_percent(view, tree.nodes[child].total) >= report->layout->node_threshold)
                pending[count++] = (struct row){child, tree.nodes[child].total};
            else
                has_left_out = true;
        }
        qsort(pending + first, count - first, sizeof *pending, compare_lighter);
    }
    if (has_left_out)
        fprintf(stream, "Branches under %g%% are left out; --node-threshold 0 shows all\n",
                report->layout->node_threshold);
    free(pending);
    clf_tree_deinit(&tree);
}

static void write_neighbours(const struct clf_view *view, const struct clf_calls *calls,
                             uint32_t function, bool callers, FILE *stream)
{
    struct row *rows = clf_alloc(calls->count, sizeof *rows);
    size_t count = 0;
    for (const struct clf_call *call = calls->calls; call < calls->calls + calls->count; call++) {
        struct row row = callers ? (struct row){call->from, call->entering}
                                 : (struct row){call->to, call->leaving};
        if ((callers ? call->to : call->from) == function && !clf_weight_is_zero(row.weight))
            rows[count++] = row;
    }
    qsort(rows, count, sizeof *rows, compare_lighter);
    fputc('\n', stream);
    write_heading(view, "share", stream);
    fputs(callers ? "called by\n" : "calls\n", stream);
    while (count-- > 0) {
        write_weight(view, rows[count].weight, stream);
        write_name(view, rows[count].number, stream);
    }
    struct clf_weight rest = callers ? calls->as_root[function] : view->functions[function].self;
    if (!clf_weight_is_zero(rest)) {
        write_weight(view, rest, stream);
        fputs(callers ? "(nothing: it is the root)\n" : "(nothing: its self)\n", stream);
    }
    free(rows);
}

static void write_calls(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    uint32_t function = clf_view_find_function(view, report->layout->function);
    struct clf_calls calls;
    clf_calls_init(&calls, view, false);
    fputs("Each list adds up to the total. In a recursion, a sample goes to the outermost caller "
          "and\n"
          "the innermost callee. Weights are in ",
          stream);
    clf_put_escaped(view->unit, stream);
    fputs(".\n\n", stream);
    write_heading(view, "total", stream);
    fprintf(stream, "%s\n", groupings[view->options->by]);
    write_weight(view, view->functions[function].total, stream);
    write_name(view, function, stream);
    write_neighbours(view, &calls, function, true, stream);
    write_neighbours(view, &calls, function, false, stream);
    clf_calls_deinit(&calls);
}

void clf_write_text(const struct clf_report *report, FILE *stream)
{
    write_header(report, stream);
    if (report->layout->function)
        write_calls(report, stream);
    else if (report->layout->as_tree)
        write_tree(report, stream);
    else
        write_flat(report, stream);
}
