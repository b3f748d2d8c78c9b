/* A comparison as a table for a terminal. */
#include "output/diff_output.h"

#include "base/escape.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Such as "+158 ms" for a time, and "-12.3M" or "+450" in any other unit. */
static struct clf_phrase describe_difference(const char *unit, const uint64_t weights[CLF_SIDES])
{
    static const char *const times[] = {" ns", " us", " ms", " s", NULL};
    static const char *const counts[] = {"", "k", "M", "G", "T", "P", "E", NULL};
    const char *const *suffix = strcmp(unit, "nanoseconds") == 0 ? times : counts;
    double amount = (double)((int64_t)weights[CLF_AFTER] - (int64_t)weights[CLF_BEFORE]);
    int decimals = 0;
    for (; fabs(amount) >= 999.5 && suffix[1]; suffix++) {
        amount /= 1000;
        decimals = fabs(amount) < 9.995 ? 2 : fabs(amount) < 99.95 ? 1 : 0;
    }
    struct clf_phrase phrase = {"0"};
    if (amount != 0)
        snprintf(phrase.text, sizeof phrase.text, "%+.*f%s", decimals, amount, *suffix);
    return phrase;
}

static void write_side(const struct clf_diff_report *report, int side, FILE *stream)
{
    const struct clf_view *view = &report->diff->matching.views[side];
    char *summary = clf_format("%-6s %s: %s: %s", clf_side_name(side), report->names[side],
                               view->event->name, clf_describe_weight(view, view->total).text);
    clf_put_escaped(summary, stream);
    free(summary);
    for (size_t i = 0; i < report->notes[side]->count; i++) {
        fputs("\n  * ", stream);
        clf_put_escaped(report->notes[side]->lines[i], stream);
    }
    fputc('\n', stream);
}

static void write_noise(const struct clf_diff *diff, FILE *stream)
{
    if (!diff->knows_noise) {
        fprintf(stream,
                "The noise is unknown: that needs sample counts, and %d samples on each side.\n\n",
                CLF_DIFF_SAMPLES_MIN);
        return;
    }
    fprintf(stream,
            "Noise is the sampling error, allowing for the %s rows compared; * marks a change "
            "beyond it.\n",
            clf_grouped(diff->count).text);
    if (diff->drift > 0)
        fprintf(stream,
                "It also allows for drift: most heavy rows moved beyond their sampling error, by "
                "about %.1f%% of\ntheir own weight, as they do on a busy machine.\n",
                diff->drift);
    fprintf(stream,
            "The smallest change that these samples can show is %.2f points in a new row, and "
            "%.2f in any.\n\n",
            diff->visible_in_new, diff->visible_in_any);
}

static void write_summary(const struct clf_diff *diff, FILE *stream)
{
    const struct clf_view *views = diff->matching.views;
    const uint64_t totals[] = {views[CLF_BEFORE].total.period, views[CLF_AFTER].total.period};
    if (diff->has_one_unit)
        fprintf(stream, "\nThe whole weight changed by %s (%+.2f%%).\n",
                describe_difference(views[CLF_AFTER].unit, totals).text,
                100 * ((double)totals[CLF_AFTER] / (double)totals[CLF_BEFORE] - 1));
    else
        fputs("\nThe units differ, so weights are not compared.\n", stream);
    fputs("Shares are of each side's own weight, and their changes are in percentage points.\n",
          stream);
    write_noise(diff, stream);
}

static void write_shift(const struct clf_diff *diff, const struct clf_shift *shift, FILE *stream)
{
    fprintf(stream, "%6.2f%% %6.2f%% %+7.2f%c", shift->shares[CLF_BEFORE], shift->shares[CLF_AFTER],
            shift->points, shift->is_beyond_noise ? '*' : ' ');
    if (diff->knows_noise)
        fprintf(stream, "%6.2f", shift->uncertainty.noise);
    else
        fprintf(stream, "%6s", "-");
    fprintf(stream, " %8s   ",
            diff->has_one_unit
                ? describe_difference(diff->matching.views[CLF_AFTER].unit, shift->weights).text
                : "-");
}

void clf_write_diff_text(const struct clf_diff_report *report, FILE *stream)
{
    const struct clf_diff *diff = report->diff;
    for (int side = 0; side < CLF_SIDES; side++)
        write_side(report, side, stream);
    write_summary(diff, stream);
    fputs("----------------- self ----------------   ---------------- total ----------------\n"
          " before   after  change  noise   weight    before   after  change  noise   weight\n",
          stream);
    uint32_t shown = report->limit && report->limit < diff->count ? report->limit : diff->count;
    for (uint32_t i = 0; i < shown; i++) {
        for (int measure = 0; measure < CLF_MEASURES; measure++)
            write_shift(diff, &diff->changes[i].shifts[measure], stream);
        clf_put_escaped(diff->changes[i].function->short_name, stream);
        fputc('\n', stream);
    }
    if (shown < diff->count)
        fprintf(stream, "... and %u more; --limit 0 shows all\n", diff->count - shown);
}
