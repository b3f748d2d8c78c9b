/* The report as JSON. docs/report.md lists the fields, which later versions only add to. */
#include "output/json.h"
#include "output/report.h"

#include "base/memory.h"
#include "profile/calls.h"

#include <stdlib.h>
#include <string.h>

static json_t *weight_json(struct clf_weight weight)
{
    json_t *object = json_object();
    clf_json_set_count(object, "samples", weight.samples);
    clf_json_set_count(object, "period", weight.period);
    return object;
}

static json_t *events_json(const struct clf_profile *profile)
{
    json_t *events = json_array();
    for (size_t i = 0; i < profile->event_count; i++) {
        const struct clf_event *event = &profile->events[i];
        json_t *object = json_object();
        clf_json_set_text(object, "name", event->name);
        clf_json_set_count(object, "samples", event->samples);
        clf_json_set_count(object, "period", event->period);
        clf_json_set_text(object, "unit", event->unit);
        if (event->sum)
            clf_json_set_text(object, "part_of", profile->events[event->sum - 1].name);
        json_array_append_new(events, object);
    }
    return events;
}

static json_t *verdicts_json(const struct clf_view *view)
{
    json_t *verdicts = json_object();
    for (enum clf_stack_verdict verdict = 0; verdict < CLF_STACK_VERDICTS; verdict++)
        json_object_set_new(verdicts, clf_stack_verdict_name(verdict),
                            weight_json(view->by_verdict[verdict]));
    return verdicts;
}

static json_t *roots_json(const struct clf_view *view)
{
    json_t *roots = json_array();
    for (uint32_t i = 0; i < view->root_count; i++) {
        json_t *object = weight_json(view->roots[i].weight);
        clf_json_set_text(object, "name", view->roots[i].name);
        clf_json_set_text(object, "object", view->roots[i].object);
        clf_json_set_text(object, "evidence", clf_root_code(view->roots[i].kind));
        json_array_append_new(roots, object);
    }
    return roots;
}

static json_t *gaps_json(const struct clf_view *view)
{
    json_t *gaps = json_array();
    for (size_t i = 0; i < view->profile->gap_count; i++) {
        const struct clf_symbol_gap *gap = &view->profile->gaps[i];
        if (view->gaps[i].samples == 0)
            continue;
        json_t *object = weight_json(view->gaps[i]), *paths = json_array();
        clf_json_set_text(object, "object", gap->object);
        clf_json_set_text(object, "problem", gap->problem);
        char *copy = clf_format("%s", gap->looked_in), *rest = copy;
        for (const char *path; (path = strsep(&rest, "\n")) && *path;)
            json_array_append_new(paths, clf_json_text(path));
        free(copy);
        json_object_set_new(object, "looked_in", paths);
        json_array_append_new(gaps, object);
    }
    return gaps;
}

/* A function is given by its index in the list of functions. */
static void write_calls(struct clf_json_writer *writer, const struct clf_view *view,
                        const uint32_t *order)
{
    struct clf_calls calls;
    clf_calls_init(&calls, view, false);
    uint32_t *indexes = clf_alloc(view->function_count, sizeof *indexes);
    for (uint32_t i = 0; i < view->function_count; i++)
        indexes[order[i]] = i;
    clf_json_begin_list(writer, "calls");
    for (const struct clf_call *call = calls.calls; call < calls.calls + calls.count; call++) {
        if (clf_weight_is_zero(call->leaving))
            continue;
        json_t *object = weight_json(call->leaving);
        clf_json_set_count(object, "caller", indexes[call->from]);
        clf_json_set_count(object, "callee", indexes[call->to]);
        clf_json_add_item(writer, object);
    }
    clf_json_end_list(writer);
    clf_calls_deinit(&calls);
    free(indexes);
}

static void write_functions(struct clf_json_writer *writer, const struct clf_view *view,
                            const uint32_t *order)
{
    clf_json_begin_list(writer, "functions");
    for (uint32_t i = 0; i < view->function_count; i++) {
        const struct clf_function *function = &view->functions[order[i]];
        json_t *object = json_object();
        clf_json_set_text(object, "name", function->name);
        clf_json_set_count(object, "self", function->self.period);
        clf_json_set_count(object, "total", function->total.period);
        clf_json_set_count(object, "self_samples", function->self.samples);
        clf_json_set_count(object, "total_samples", function->total.samples);
        clf_json_set_text(object, "object", function->object);
        clf_json_set_text(object, "file", function->file);
        clf_json_add_item(writer, object);
    }
    clf_json_end_list(writer);
}

void clf_write_json(const struct clf_report *report, FILE *stream)
{
    const struct clf_view *view = report->view;
    json_t *top = json_object(), *notes = json_array();
    json_object_set_new(top, "events", events_json(view->profile));
    clf_json_set_text(top, "event", view->event->name);
    clf_json_set_text(top, "unit", view->unit);
    json_object_set_new(top, "total", weight_json(view->total));
    json_object_set_new(top, "truncated", weight_json(clf_view_cut(view)));
    json_object_set_new(top, "stacks", verdicts_json(view));
    json_object_set_new(top, "roots", roots_json(view));
    json_object_set_new(top, "partial", json_boolean(view->profile->partial));
    clf_json_set_count(top, "lost", view->profile->lost);
    clf_json_set_count(top, "throttled", view->profile->throttled);
    json_object_set_new(top, "missing_symbols", gaps_json(view));
    for (size_t i = 0; i < report->notes->count; i++)
        json_array_append_new(notes, clf_json_text(report->notes->lines[i]));
    json_object_set_new(top, "notes", notes);

    struct clf_json_writer writer = clf_json_begin(stream, 0);
    clf_json_add_members(&writer, top);
    uint32_t *order = clf_view_functions_by_weight(view);
    write_functions(&writer, view, order);
    write_calls(&writer, view, order);
    free(order);
    clf_json_end(&writer);
}
