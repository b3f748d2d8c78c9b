#include "output/source_text.h"

#include "output/listing.h"

enum {
    SHARE_WIDTH = 7,
    LINE_WIDTH = 6,
    COLUMNS_FOR_SAMPLES = 120, /* a narrower terminal needs their room for the code */
};

struct table {
    struct clf_text_page *page;
    int samples_width; /* or 0 to leave those columns out */
};

/* These three return the columns that they wrote. */
static int write_cells(const struct table *table, const char *share, const char *samples)
{
    FILE *stream = table->page->stream;
    return table->samples_width
               ? fprintf(stream, "%*s %*s  ", SHARE_WIDTH, share, table->samples_width, samples)
               : fprintf(stream, "%*s ", SHARE_WIDTH, share);
}

static int write_weight(const struct table *table, struct clf_weight weight)
{
    if (clf_weight_is_zero(weight))
        return write_cells(table, "", "");
    char share[32];
    snprintf(share, sizeof share, "%.2f%%", clf_view_percent(table->page->view, weight));
    return write_cells(table, share, clf_grouped(weight.samples).text);
}

static int write_margin(const struct table *table, const struct clf_line_cost *cost,
                        const char *line)
{
    int used = write_weight(table, cost ? cost->self : (struct clf_weight){0});
    used += write_weight(table, cost ? cost->total : (struct clf_weight){0});
    return used + fprintf(table->page->stream, "%*s", LINE_WIDTH, line);
}

static void write_row(const struct table *table, const struct clf_listing_row *row)
{
    FILE *stream = table->page->stream;
    char line[16] = "?";
    if (row->line > 0)
        snprintf(line, sizeof line, "%u", row->line);
    int used = write_margin(table, row->cost, line);
    if (row->text && *row->text)
        clf_put_wrapped(row->text, used + fprintf(stream, "  "), table->page->columns, stream);
    else
        fputc('\n', stream);
}

static void write_part(const struct table *table, const struct clf_listing_part *part)
{
    FILE *stream = table->page->stream;
    fputc('\n', stream);
    if (part->path)
        clf_put_sentence(table->page, "%s", part->path);
    clf_put_wrapped(part->remark, fprintf(stream, "  * "), table->page->columns, stream);
    write_cells(table, "self", "samples");
    write_cells(table, "total", "samples");
    fprintf(stream, "%*s\n", LINE_WIDTH, "line");
    for (size_t i = 0; i < part->row_count; i++) {
        const struct clf_listing_row *row = &part->rows[i];
        if (i > 0 && row->text && row->line > row[-1].line + 1) {
            write_margin(table, NULL, "...");
            fputc('\n', stream);
        }
        write_row(table, row);
    }
}

void clf_write_source(const struct clf_report *report, struct clf_text_page *page)
{
    const struct clf_view *view = report->view;
    uint32_t number = clf_view_find_function(view, report->layout->source_of);
    const struct clf_function *function = &view->functions[number];
    clf_put_name(page, function, function->object ? basename(function->object) : NULL, 0);
    clf_put_sentence(
        page,
        "Self %.2f%%, total %.2f%%. A line's total adds what it calls%s, and counts a sample once.",
        clf_view_percent(view, function->self), clf_view_percent(view, function->total),
        view->options->filter.without_inlines ? "" : " or inlines");

    struct table table = {.page = page};
    size_t digits = strlen(clf_grouped(function->total.samples).text);
    if (page->columns >= COLUMNS_FOR_SAMPLES)
        table.samples_width = (int)(digits > strlen("samples") ? digits : strlen("samples"));
    struct clf_line_costs costs;
    struct clf_listing listing;
    clf_line_costs_init(&costs, view);
    clf_listing_init(&listing, view, &costs, number, report->sources, CLF_TRUST_INPUT);
    for (size_t i = 0; i < listing.part_count; i++)
        write_part(&table, &listing.parts[i]);
    clf_listing_deinit(&listing);
    clf_line_costs_deinit(&costs);
}
