#include "output/diff_output.h"

#include "base/escape.h"
#include "base/memory.h"
#include "output/flame.h"
#include "output/json.h"

#include <stdlib.h>

static const char *const sides[CLF_SIDES] = {"before", "after"};

static void write_shares(const double shares[CLF_SIDES], FILE *stream)
{
    fprintf(stream, "%6.2f%% %6.2f%% %+7.2f   ", shares[CLF_BEFORE], shares[CLF_AFTER],
            shares[CLF_AFTER] - shares[CLF_BEFORE]);
}

void clf_write_diff_text(const struct clf_diff_report *report, FILE *stream)
{
    const struct clf_diff *diff = report->diff;
    for (int side = 0; side < CLF_SIDES; side++) {
        const struct clf_view *view = diff->views[side];
        char *summary = clf_format("%-6s %s: %s: %s", sides[side], report->names[side],
                                   view->event->name, clf_describe_weight(view, view->total).text);
        clf_put_escaped(summary, stream);
        free(summary);
        for (size_t i = 0; i < report->notes[side]->count; i++) {
            fputs("\n  * ", stream);
            clf_put_escaped(report->notes[side]->lines[i], stream);
        }
        fputc('\n', stream);
    }
    fputs("\nShares are of each side's own weight, and changes are in percentage points.\n\n"
          "--------- self --------   -------- total --------\n"
          " before   after  change    before   after  change\n",
          stream);
    uint32_t shown = report->limit && report->limit < diff->count ? report->limit : diff->count;
    for (uint32_t i = 0; i < shown; i++) {
        write_shares(diff->changes[i].self, stream);
        write_shares(diff->changes[i].total, stream);
        clf_put_escaped(diff->changes[i].name, stream);
        fputc('\n', stream);
    }
    if (shown < diff->count)
        fprintf(stream, "... and %u more; --limit 0 shows all\n", diff->count - shown);
}

static json_t *shares_json(const double shares[CLF_SIDES])
{
    return json_pack("{s:f, s:f, s:f}", "before", shares[CLF_BEFORE], "after", shares[CLF_AFTER],
                     "change", shares[CLF_AFTER] - shares[CLF_BEFORE]);
}

void clf_write_diff_json(const struct clf_diff_report *report, FILE *stream)
{
    json_t *top = json_object();
    for (int side = 0; side < CLF_SIDES; side++) {
        const struct clf_view *view = report->diff->views[side];
        json_t *object = json_object(), *notes = json_array();
        clf_json_set_text(object, "file", report->names[side]);
        clf_json_set_text(object, "event", view->event->name);
        clf_json_set_text(object, "unit", view->unit);
        clf_json_set_count(object, "samples", view->total.samples);
        clf_json_set_count(object, "period", view->total.period);
        for (size_t i = 0; i < report->notes[side]->count; i++)
            json_array_append_new(notes, clf_json_text(report->notes[side]->lines[i]));
        json_object_set_new(object, "notes", notes);
        json_object_set_new(top, sides[side], object);
    }
    struct clf_json_writer writer = clf_json_begin(stream, 0);
    clf_json_add_members(&writer, top);
    clf_json_begin_list(&writer, "functions");
    for (uint32_t i = 0; i < report->diff->count; i++) {
        const struct clf_change *change = &report->diff->changes[i];
        clf_json_add_item(&writer, json_pack("{s:o, s:o, s:o}", "name", clf_json_text(change->name),
                                             "self_percent", shares_json(change->self),
                                             "total_percent", shares_json(change->total)));
    }
    clf_json_end_list(&writer);
    clf_json_end(&writer);
}

/* Both profiles are drawn, since a stack that has disappeared has no width in the later one. */
void clf_write_diff_svg(const struct clf_diff_report *report, FILE *stream)
{
    struct clf_tree trees[CLF_SIDES];
    struct clf_flame flames[CLF_SIDES];
    double *changes[CLF_SIDES];
    char *headings[CLF_SIDES];
    for (int side = 0; side < CLF_SIDES; side++)
        clf_tree_init(&trees[side], report->diff->views[side]);
    clf_diff_trees(report->diff, trees, changes);
    for (int side = 0; side < CLF_SIDES; side++) {
        headings[side] = clf_format("%s, %s: red stacks gain share, and blue ones lose it",
                                    report->names[side], sides[side]);
        flames[side] = (struct clf_flame){headings[side], report->diff->views[side],
                                          report->notes[side], &trees[side], changes[side]};
    }
    clf_write_flames(flames, CLF_SIDES, stream);
    for (int side = 0; side < CLF_SIDES; side++) {
        free(headings[side]);
        free(changes[side]);
        clf_tree_deinit(&trees[side]);
    }
}
