/* The report for a terminal: a flat table, a top-down tree, or one function's callers and callees.
 */
#include "output/report.h"

#include "base/memory.h"
#include "output/source_text.h"
#include "output/text_page.h"
#include "profile/calls.h"
#include "profile/tree.h"

#include <stdlib.h>
#include <string.h>

enum {
    NOTES_SHOWN = 8, /* which leaves half of a screen of 24 lines to the table */
    ROOTS_SHOWN = 2,
    NAME_COLUMNS = 44, /* columns of numbers give way until names have so many */
    SHARE_COLUMNS = 7,
    INDENT_MAX = 200,
};

static const char *const groupings[] = {"function", "line", "file", "object", "thread", "label"};

/* A row has one or two weights, each as a share, an amount and a number of samples. */
struct table {
    struct clf_text_page *page;
    const struct clf_view *view;
    int amount_width, samples_width; /* 0 for a column that is left out */
    int width;                       /* of all the numbers */
};

/* Whether we only inferred that it is a root, so that the reader may know better. */
static bool is_doubtful(const struct clf_view *view, const struct clf_view_root *root)
{
    return (root->kind == CLF_ROOT_ZEROED_FP || root->kind == CLF_ROOT_BASE) &&
           clf_view_percent(view, root->weight) >= CLF_NOTABLE_PERCENT;
}

static const char *short_name_of(const struct clf_view *view, const struct clf_view_root *root)
{
    for (uint32_t i = 0; i < view->function_count; i++)
        if (view->functions[i].symbol == root->name && view->functions[i].object == root->object)
            return view->functions[i].short_name;
    return root->name;
}

static void write_roots(struct clf_text_page *page)
{
    const struct clf_view *view = page->view;
    for (uint32_t i = 0, shown = 0; i < view->root_count; i++) {
        const struct clf_view_root *root = &view->roots[i];
        if (!view->options->whole_notes && (!is_doubtful(view, root) || shown++ >= ROOTS_SHOWN)) {
            page->has_cut_notes |= is_doubtful(view, root);
            continue;
        }
        char *line = clf_format("%.2f%% start in the root %s (%s): %s.",
                                clf_view_percent(view, root->weight), short_name_of(view, root),
                                root->object ? basename(root->object) : CLF_UNKNOWN,
                                clf_root_reason(root->kind));
        clf_put_note(page, line);
        free(line);
    }
}

static int at_least(size_t width, const char *heading)
{
    return (int)(width > strlen(heading) ? width : strlen(heading));
}

static int width_of_weight(const struct table *table)
{
    return SHARE_COLUMNS + (table->amount_width ? table->amount_width + 1 : 0) +
           (table->samples_width ? table->samples_width + 1 : 0) + 2;
}

static struct table lay_out(struct clf_text_page *page, int weights)
{
    const struct clf_view *view = page->view;
    struct table table = {.page = page,
                          .view = view,
                          .samples_width =
                              at_least(strlen(clf_grouped(view->total.samples).text), "samples")};
    /* A smaller amount may be longer than the total, as "12.5 ms" is than "2.00 s". */
    if (!clf_only_counts_samples(view->unit, view->total))
        table.amount_width =
            at_least(strlen(clf_describe_amount(view->unit, view->total.period).text),
                     clf_is_scaled(view->unit) ? "1.00 KiB" : "weight");
    int room = (page->columns - NAME_COLUMNS) / weights;
    if (table.amount_width && width_of_weight(&table) > room)
        table.samples_width = 0;
    if (width_of_weight(&table) > room)
        table.amount_width = table.samples_width = 0;
    table.width = weights * width_of_weight(&table);
    return table;
}

static void write_cells(const struct table *table, const char *share, const char *amount,
                        const char *samples)
{
    FILE *stream = table->page->stream;
    fprintf(stream, "%*s", SHARE_COLUMNS, share);
    if (table->amount_width)
        fprintf(stream, " %*s", table->amount_width, amount);
    if (table->samples_width)
        fprintf(stream, " %*s", table->samples_width, samples);
    fputs("  ", stream);
}

/* `second` may be NULL. */
static void write_headings(const struct table *table, const char *first, const char *second,
                           const char *names)
{
    write_cells(table, first, "weight", "samples");
    if (second)
        write_cells(table, second, "weight", "samples");
    fprintf(table->page->stream, "%s\n", names);
}

static void write_weight(const struct table *table, struct clf_weight weight)
{
    char share[32];
    snprintf(share, sizeof share, "%.2f%%", clf_view_percent(table->view, weight));
    write_cells(table, share, clf_describe_amount(table->view->unit, weight.period).text,
                clf_grouped(weight.samples).text);
}

static void write_name(const struct table *table, uint32_t number, int indent)
{
    const struct clf_function *function = &table->view->functions[number];
    bool shows_object = function->object && table->view->options->by != CLF_BY_OBJECT;
    /* A namesake in another object says so itself. */
    const char *tag = function->name + strlen(function->symbol);
    shows_object = shows_object && !strstr(tag, basename(function->object));
    clf_put_name(table->page, function, shows_object ? basename(function->object) : NULL,
                 table->width + indent);
}

static void write_flat(const struct clf_report *report, struct clf_text_page *page)
{
    const struct clf_view *view = report->view;
    struct table table = lay_out(page, 2);
    uint32_t *order = clf_view_functions_by_weight(view), limit = report->layout->limit;
    uint32_t shown = limit && limit < view->function_count ? limit : view->function_count;
    write_headings(&table, "self", "total", groupings[view->options->by]);
    for (uint32_t i = 0; i < shown; i++) {
        write_weight(&table, view->functions[order[i]].self);
        write_weight(&table, view->functions[order[i]].total);
        write_name(&table, order[i], 0);
    }
    if (shown < view->function_count)
        clf_put_sentence(page, "... and %u more; --limit 0 shows all",
                         view->function_count - shown);
    if (view->options->by < CLF_BY_THREAD)
        clf_put_sentence(page, "Self is the %s's own share, and total adds what it calls.",
                         groupings[view->options->by]);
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

/* Indents by one column a level, in at most a third of the room. It then starts again, after the
 * number of levels that it leaves out. Returns the columns used. */
static int write_indent(const struct table *table, uint32_t level)
{
    int third = (table->page->columns - table->width) / 3;
    uint32_t most = third < INDENT_MAX ? (uint32_t)third : INDENT_MAX, rest = level % most;
    int used = level < most ? 0 : fprintf(table->page->stream, "+%u ", level - rest);
    return used + fprintf(table->page->stream, "%*s", (int)rest, "");
}

/* It keeps its own stack and does not recurse, since a tree may be 65,536 frames deep. */
static void write_tree(const struct clf_report *report, struct clf_text_page *page)
{
    const struct clf_view *view = report->view;
    struct clf_tree tree;
    clf_tree_init(&tree, view);
    struct row *pending = clf_alloc(tree.count, sizeof *pending);
    bool has_left_out = false;
    struct table table = lay_out(page, 2);
    write_headings(&table, "total", "self", groupings[view->options->by]);
    for (size_t count = 1; count > 0;) {
        const struct clf_tree_node *node = &tree.nodes[pending[--count].number];
        if (node->depth > 0) {
            write_weight(&table, node->total);
            write_weight(&table, node->self);
            write_name(&table, node->function, write_indent(&table, node->depth - 1));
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
        clf_put_sentence(page, "Branches under %g%% are left out; --node-threshold 0 shows all",
                         report->layout->node_threshold);
    free(pending);
    clf_tree_deinit(&tree);
}

static void write_neighbours(const struct table *table, const struct clf_calls *calls,
                             uint32_t function, bool callers)
{
    const struct clf_view *view = table->view;
    FILE *stream = table->page->stream;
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
    write_headings(table, "share", NULL, callers ? "called by" : "calls");
    while (count-- > 0) {
        write_weight(table, rows[count].weight);
        write_name(table, rows[count].number, 0);
    }
    struct clf_weight rest = callers ? calls->as_root[function] : view->functions[function].self;
    if (!clf_weight_is_zero(rest)) {
        write_weight(table, rest);
        fputs(callers ? "(nothing: it is the root)\n" : "(nothing: its self)\n", stream);
    }
    free(rows);
}

static void write_calls(const struct clf_report *report, struct clf_text_page *page)
{
    const struct clf_view *view = report->view;
    uint32_t function = clf_view_find_function(view, report->layout->function);
    struct table table = lay_out(page, 1);
    struct clf_calls calls;
    clf_calls_init(&calls, view, false);
    write_headings(&table, "total", NULL, groupings[view->options->by]);
    write_weight(&table, view->functions[function].total);
    write_name(&table, function, 0);
    write_neighbours(&table, &calls, function, true);
    write_neighbours(&table, &calls, function, false);
    clf_calls_deinit(&calls);
    fputc('\n', page->stream);
    clf_put_sentence(page, "Each list adds up to the total. In a recursion, a sample goes to the "
                           "outermost caller and the innermost callee.");
}

void clf_write_text(const struct clf_report *report, FILE *stream)
{
    struct clf_text_page page;
    clf_text_page_init(&page, report->view, stream);
    clf_put_summary(&page, "", report->layout->title, report->view);
    clf_put_notes(&page, report->notes, NOTES_SHOWN);
    write_roots(&page);
    clf_end_notes(&page);
    fputc('\n', stream);
    if (report->layout->source_of)
        clf_write_source(report, &page);
    else if (report->layout->function)
        write_calls(report, &page);
    else if (report->layout->as_tree)
        write_tree(report, &page);
    else
        write_flat(report, &page);
    clf_text_page_deinit(&page);
}
