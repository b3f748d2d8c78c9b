/* A comparison as JSON. docs/diff.md lists the fields, which later versions only add to. */
#include "output/diff_output.h"

#include "output/json.h"

static json_t *side_json(const struct clf_diff_report *report, int side)
{
    const struct clf_view *view = &report->diff->matching.views[side];
    json_t *object = json_object(), *notes = json_array();
    clf_json_set_text(object, "file", report->names[side]);
    clf_json_set_text(object, "event", view->event->name);
    clf_json_set_text(object, "unit", view->unit);
    clf_json_set_count(object, "samples", view->total.samples);
    clf_json_set_count(object, "period", view->total.period);
    for (size_t i = 0; i < report->notes[side]->count; i++)
        json_array_append_new(notes, clf_json_text(report->notes[side]->lines[i]));
    json_object_set_new(object, "notes", notes);
    return object;
}

static json_t *if_noise_is_known(const struct clf_diff *diff, double points)
{
    return diff->knows_noise ? json_real(points) : json_null();
}

static json_t *shares_json(const struct clf_diff *diff, const struct clf_shift *shift)
{
    return json_pack("{sf sf sf so so so}", "before", shift->shares[CLF_BEFORE], "after",
                     shift->shares[CLF_AFTER], "change", shift->points, "standard_error",
                     if_noise_is_known(diff, shift->uncertainty.standard_error), "noise",
                     if_noise_is_known(diff, shift->uncertainty.noise), "beyond_noise",
                     diff->knows_noise ? json_boolean(shift->is_beyond_noise) : json_null());
}

static json_t *weights_json(const struct clf_diff *diff, const uint64_t weights[CLF_SIDES])
{
    json_int_t before = (json_int_t)weights[CLF_BEFORE], after = (json_int_t)weights[CLF_AFTER];
    return json_pack("{sI sI so}", "before", before, "after", after, "change",
                     diff->has_one_unit ? json_integer(after - before) : json_null());
}

static json_t *change_json(const struct clf_diff *diff, const struct clf_change *change)
{
    const struct clf_shift *self = &change->shifts[CLF_SELF], *total = &change->shifts[CLF_TOTAL];
    json_t *object =
        json_pack("{so so so so so}", "name", clf_json_text(change->function->name), "self_percent",
                  shares_json(diff, self), "total_percent", shares_json(diff, total), "self",
                  weights_json(diff, self->weights), "total", weights_json(diff, total->weights));
    clf_json_set_text(object, "object", change->function->object);
    clf_json_set_text(object, "file", change->function->file);
    return object;
}

static json_t *gate_json(const struct clf_gate *gate)
{
    static const char *const verdicts[] = {[CLF_GATE_PASSED] = "passed",
                                           [CLF_GATE_FAILED] = "failed",
                                           [CLF_GATE_UNJUDGED] = "unjudged"};
    if (gate->verdict == CLF_GATE_UNASKED)
        return json_null();
    return json_pack("{ss sf so so}", "verdict", verdicts[gate->verdict], "threshold",
                     gate->threshold, "function",
                     clf_json_text(gate->culprit ? gate->culprit->function->name : NULL), "reason",
                     clf_json_text(gate->reason));
}

void clf_write_diff_json(const struct clf_diff_report *report, FILE *stream)
{
    const struct clf_diff *diff = report->diff;
    json_t *top = json_object(), *warnings = json_array();
    uint64_t totals[CLF_SIDES];
    for (int side = 0; side < CLF_SIDES; side++) {
        json_object_set_new(top, clf_side_name(side), side_json(report, side));
        totals[side] = diff->matching.views[side].total.period;
    }
    json_object_set_new(top, "total", weights_json(diff, totals));
    json_object_set_new(top, "smallest_visible_change",
                        if_noise_is_known(diff, diff->visible_in_any));
    json_object_set_new(top, "smallest_visible_new_share",
                        if_noise_is_known(diff, diff->visible_in_new));
    json_object_set_new(top, "drift_percent", if_noise_is_known(diff, diff->drift));
    json_object_set_new(top, "gate", gate_json(report->gate));
    for (size_t i = 0; i < report->gate->warning_count; i++)
        json_array_append_new(warnings, clf_json_text(report->gate->warnings[i]));
    json_object_set_new(top, "warnings", warnings);

    struct clf_json_writer writer = clf_json_begin(stream, 0);
    clf_json_add_members(&writer, top);
    clf_json_begin_list(&writer, "functions");
    for (uint32_t i = 0; i < diff->count; i++)
        clf_json_add_item(&writer, change_json(diff, &diff->changes[i]));
    clf_json_end_list(&writer);
    clf_json_end(&writer);
}
