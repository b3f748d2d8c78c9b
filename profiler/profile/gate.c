#include "profile/gate.h"

#include "base/memory.h"
#include "profile/lost_names.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A percentage of the weight that is worth a word, however high the threshold. */
#define NOTABLE_SHARE 5

static void warn(struct clf_gate *gate, char *text)
{
    gate->warnings = clf_grow(gate->warnings, gate->warning_count, sizeof *gate->warnings);
    gate->warnings[gate->warning_count++] = text;
}

static void warn_of_counts(struct clf_gate *gate, const struct clf_view *view, const char *name)
{
    const char *rule = "so the noise is unknown, and any growth above the threshold fails";
    if (view->event->counts == CLF_COUNTS_ABSENT)
        warn(gate, clf_format("%s has no sample counts, %s", name, rule));
    else if (view->total.samples < CLF_DIFF_SAMPLES_MIN)
        warn(gate, clf_format("%s has only %" PRIu64 " of the %d samples needed, %s", name,
                              view->total.samples, CLF_DIFF_SAMPLES_MIN, rule));
    else if (view->event->counts == CLF_COUNTS_ASSUMED)
        warn(gate, clf_format("the numbers in %s are taken as sample counts; if they are weights, "
                              "the true noise differs",
                              name));
}

static char *describe_loss(const struct clf_matching *matching, struct clf_lost_names loss,
                           const char *const names[CLF_SIDES])
{
    if (matching->views[loss.side].options->by == CLF_BY_LABEL)
        return clf_format("%s lacks the labels that %s has, in %.2f%% of the weight, so the two "
                          "cannot be compared; record it with CLEARFIBER_PERF_MAP=1, and keep its "
                          "/tmp/perf-PID.map",
                          names[loss.side], names[clf_other_side(loss.side)], loss.share);
    return clf_format(
        "%s lacks %s%s%s that %s has, in %.2f%% of the weight, so the two cannot be compared; "
        "supply %s",
        names[loss.side], loss.only_inlined ? "the debug info" : "the symbols",
        loss.object ? " of " : "", loss.object ? loss.object : "", names[clf_other_side(loss.side)],
        loss.share,
        loss.only_inlined ? "it with --debug-dir, or use --no-inline"
                          : "them with --debug-dir or --sysroot, or use --by object");
}

static bool is_label_frame(const struct clf_function *function)
{
    return function->kind == CLF_ROW_FUNCTION &&
           strncmp(function->symbol, CLF_LABEL_PREFIX, strlen(CLF_LABEL_PREFIX)) == 0;
}

static bool has_label_frames(const struct clf_view *view)
{
    for (uint32_t i = 0; i < view->function_count; i++)
        if (is_label_frame(&view->functions[i]) && !clf_weight_is_zero(view->functions[i].total))
            return true;
    return false;
}

static void judge(struct clf_gate *gate, const struct clf_diff *diff)
{
    /* A label that the earlier side did not record has not grown. The functions still compare. */
    bool had_labels = has_label_frames(&diff->matching.views[CLF_BEFORE]);
    const struct clf_shift *worst = NULL;
    for (const struct clf_change *change = diff->changes; change < diff->changes + diff->count;
         change++) {
        if (!had_labels && is_label_frame(change->function))
            continue;
        for (const struct clf_shift *shift = change->shifts; shift < change->shifts + CLF_MEASURES;
             shift++) {
            if (shift->points > gate->threshold + CLF_ROUNDING &&
                (shift->is_beyond_noise || !diff->knows_noise) &&
                (!worst || shift->points > worst->points)) {
                worst = shift;
                gate->culprit = change;
            }
        }
    }
    gate->verdict = worst ? CLF_GATE_FAILED : CLF_GATE_PASSED;
    if (worst && diff->knows_noise)
        gate->reason =
            clf_format("%s grew by %.2f points, which is above %g and beyond its noise of %.2f",
                       gate->culprit->function->short_name, worst->points, gate->threshold,
                       worst->uncertainty.noise);
    else if (worst)
        gate->reason =
            clf_format("%s grew by %.2f points, which is above %g",
                       gate->culprit->function->short_name, worst->points, gate->threshold);
    else if (diff->knows_noise && diff->visible_in_any > gate->threshold)
        gate->reason = clf_format(
            "no share rose beyond both %g points and its noise, but the smallest change that "
            "these samples can show in every function is %.2f points; %s",
            gate->threshold, diff->visible_in_any,
            diff->drift > 0
                ? "most heavy functions moved, so a quieter machine may show smaller ones"
                : "more samples show smaller ones");
}

void clf_gate_init(struct clf_gate *gate, const struct clf_diff *diff, double threshold,
                   const char *const names[CLF_SIDES])
{
    *gate = (struct clf_gate){.threshold = threshold};
    const struct clf_matching *matching = &diff->matching;
    bool is_asked = threshold >= 0;
    double notable = is_asked ? fmin(threshold, NOTABLE_SHARE) : NOTABLE_SHARE;
    for (int side = 0; is_asked && side < CLF_SIDES; side++)
        warn_of_counts(gate, &matching->views[side], names[side]);

    struct clf_lost_names loss = clf_find_lost_names(matching, diff->knows_noise);
    if (loss.share > notable && is_asked) {
        gate->verdict = CLF_GATE_UNJUDGED;
        gate->reason = describe_loss(matching, loss, names);
        return;
    }
    double pooled =
        fmax(clf_pooled_share(matching, CLF_BEFORE), clf_pooled_share(matching, CLF_AFTER));
    if (loss.share > notable)
        warn(gate, describe_loss(matching, loss, names));
    else if (pooled > notable)
        warn(gate,
             clf_format(
                 "%.2f%% of the weight is in code without names whose addresses differ between the "
                 "recordings, so it is compared only by object, as " CLF_NO_NAME,
                 pooled));
    if (is_asked)
        judge(gate, diff);
}

void clf_gate_deinit(struct clf_gate *gate)
{
    while (gate->warning_count > 0)
        free(gate->warnings[--gate->warning_count]);
    free(gate->warnings);
    free(gate->reason);
}
