/* A comparison as a table for a terminal. */
#include "output/diff_output.h"

#include "base/memory.h"
#include "output/text_page.h"

#include <string.h>

enum {
    NOTES_SHOWN = 3,   /* of each side, so that the table starts on a screen of 24 lines */
    NAME_COLUMNS = 28, /* columns of numbers give way until names have so many */
    GAP = 3,           /* after the numbers of each measure */
};

enum column {
    BEFORE,
    AFTER,
    CHANGE,
    NOISE,
    WEIGHT,
    COLUMNS
};

static const struct {
    const char *heading;
    int width;
} columns[COLUMNS] = {{"before", 7}, {"after", 8}, {"change ", 9}, {"noise", 6}, {"weight", 10}};

struct table {
    bool has[COLUMNS];
    int width; /* of one measure's columns */
};

static struct table lay_out(const struct clf_text_page *page)
{
    static const enum column least_needed[] = {WEIGHT, BEFORE, AFTER, NOISE};
    struct table table = {0};
    for (enum column column = 0; column < COLUMNS; column++) {
        table.has[column] = true;
        table.width += columns[column].width;
    }
    for (size_t i = 0; i < CLF_COUNT_OF(least_needed); i++) {
        /* The noise gives way only on the narrowest of terminals. */
        int wanted = least_needed[i] == NOISE ? NAME_COLUMNS / 2 : NAME_COLUMNS;
        if (page->columns - CLF_MEASURES * (table.width + GAP) < wanted) {
            table.has[least_needed[i]] = false;
            table.width -= columns[least_needed[i]].width;
        }
    }
    return table;
}

static void write_noise(const struct clf_text_page *page, const struct clf_diff *diff)
{
    if (!diff->knows_noise) {
        clf_put_sentence(
            page, "The noise is unknown: that needs sample counts, and %d samples on each side.",
            CLF_DIFF_SAMPLES_MIN);
        return;
    }
    clf_put_sentence(page,
                     "Changes of share are in percentage points; * marks one beyond the noise.");
    if (diff->drift > 0)
        clf_put_sentence(page,
                         "The noise allows for a drift of %.1f%%: most heavy rows moved, as on a "
                         "busy machine.",
                         diff->drift);
    clf_put_sentence(
        page, "The smallest change that can show is %.2f points in a new row, and %.2f in any.",
        diff->visible_in_new, diff->visible_in_any);
}

static void write_header(const struct clf_diff_report *report, struct clf_text_page *page)
{
    const struct clf_view *views = report->diff->matching.views;
    for (int side = 0; side < CLF_SIDES; side++) {
        clf_put_summary(page, side == CLF_BEFORE ? "before " : "after  ", report->names[side],
                        &views[side]);
        clf_put_notes(page, report->notes[side], NOTES_SHOWN);
    }
    clf_end_notes(page);
    fputc('\n', page->stream);
    uint64_t before = views[CLF_BEFORE].total.period, after = views[CLF_AFTER].total.period;
    if (report->diff->has_one_unit)
        clf_put_sentence(page, "The whole weight changed by %s (%+.2f%%).",
                         clf_describe_difference(views[CLF_AFTER].unit, before, after).text,
                         100 * ((double)after / (double)before - 1));
    else
        clf_put_sentence(page, "The units differ, so weights are not compared.");
    write_noise(page, report->diff);
    fputc('\n', page->stream);
}

static void write_headings(const struct table *table, FILE *stream)
{
    static const char dashes[] = "----------------------------------------";
    for (int measure = 0; measure < CLF_MEASURES; measure++) {
        const char *name = measure == CLF_SELF ? " self " : " total ";
        int rest = table->width - (int)strlen(name);
        fprintf(stream, "%*s%.*s%s%.*s", measure * GAP, "", rest / 2, dashes, name, rest - rest / 2,
                dashes);
    }
    fputc('\n', stream);
    for (int measure = 0; measure < CLF_MEASURES; measure++) {
        fprintf(stream, "%*s", measure * GAP, "");
        for (enum column column = 0; column < COLUMNS; column++)
            if (table->has[column])
                fprintf(stream, "%*s", columns[column].width, columns[column].heading);
    }
    fputc('\n', stream);
}

static void write_shift(const struct table *table, const struct clf_diff *diff,
                        const struct clf_shift *shift, FILE *stream)
{
    struct clf_phrase cells[COLUMNS] = {[NOISE] = {"-"}, [WEIGHT] = {"-"}};
    snprintf(cells[BEFORE].text, sizeof cells->text, "%.2f%%", shift->shares[CLF_BEFORE]);
    snprintf(cells[AFTER].text, sizeof cells->text, "%.2f%%", shift->shares[CLF_AFTER]);
    snprintf(cells[CHANGE].text, sizeof cells->text, "%+.2f%c", shift->points,
             shift->is_beyond_noise ? '*' : ' ');
    if (diff->knows_noise)
        snprintf(cells[NOISE].text, sizeof cells->text, "%.*f",
                 shift->uncertainty.noise < 99 ? 2 : 0, shift->uncertainty.noise);
    if (diff->has_one_unit)
        cells[WEIGHT] =
            clf_describe_difference(diff->matching.views[CLF_AFTER].unit,
                                    shift->weights[CLF_BEFORE], shift->weights[CLF_AFTER]);
    for (enum column column = 0; column < COLUMNS; column++)
        if (table->has[column])
            fprintf(stream, "%*s", columns[column].width, cells[column].text);
    fprintf(stream, "%*s", GAP, "");
}

void clf_write_diff_text(const struct clf_diff_report *report, FILE *stream)
{
    const struct clf_diff *diff = report->diff;
    struct clf_text_page page;
    clf_text_page_init(&page, &diff->matching.views[CLF_AFTER], stream);
    write_header(report, &page);
    struct table table = lay_out(&page);
    write_headings(&table, stream);
    uint32_t shown = report->limit && report->limit < diff->count ? report->limit : diff->count;
    for (uint32_t i = 0; i < shown; i++) {
        for (int measure = 0; measure < CLF_MEASURES; measure++)
            write_shift(&table, diff, &diff->changes[i].shifts[measure], stream);
        clf_put_name(&page, diff->changes[i].function, NULL, CLF_MEASURES * (table.width + GAP));
    }
    if (shown < diff->count)
        clf_put_sentence(&page, "... and %u more; --limit 0 shows all", diff->count - shown);
    clf_text_page_deinit(&page);
}
