#include "output/check_output.h"
#include "output/json.h"
#include "profile/view.h"

static void set_verdict(json_t *object, enum clf_verdict verdict, const struct clf_error *why)
{
    json_object_set_new(object, "verdict", clf_json_text(clf_verdict_name(verdict)));
    if (verdict == CLF_SOUND)
        return;
    json_object_set_new(object, "reason", clf_json_text(why->message));
    json_object_set_new(object, "reason_code", clf_json_text(why->code));
}

static json_t *tallies(const struct clf_tally *list, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_object();
        json_object_set_new(object, "name", clf_json_text(list[i].name));
        clf_json_set_count(object, "samples", list[i].samples);
        if (list[i].root != CLF_ROOT_NONE)
            json_object_set_new(object, "evidence", clf_json_text(clf_root_code(list[i].root)));
        if (list[i].remedy)
            json_object_set_new(object, "remedy", clf_json_text(list[i].remedy));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *breakage_json(const struct clf_breakage *breakage)
{
    json_t *example = json_array();
    for (size_t i = 0; i < breakage->example_depth; i++)
        json_array_append_new(example, clf_json_text(breakage->example[i]));

    json_t *object = json_object();
    json_object_set_new(object, "cause", clf_json_text(breakage->cause.code));
    clf_json_set_count(object, "samples", breakage->samples);
    json_object_set_new(object, "counts", json_boolean(breakage->counts));
    json_object_set_new(object, "system", json_boolean(breakage->system));
    json_object_set_new(object, "last_good_frame", clf_json_text(breakage->last_good_frame));
    json_object_set_new(object, "object", clf_json_text(breakage->object));
    json_object_set_new(object, "runtime",
                        clf_json_text(clf_runtime_advice(breakage->runtime)->language));
    json_object_set_new(object, "example", example);
    json_object_set_new(object, "remedy", clf_json_text(breakage->remedy));
    return object;
}

static json_t *recovery_json(const struct clf_recovery *recovery)
{
    if (!recovery->is_known)
        return json_null();
    json_t *object = json_object(), *stacks = json_object();
    clf_json_set_count(object, "samples", recovery->samples);
    clf_json_set_count(object, "complete", recovery->complete);
    json_object_set_new(object, "complete_percent",
                        json_real(clf_percent(recovery->complete, recovery->samples)));
    for (enum clf_stack_verdict verdict = 0; verdict < CLF_STACK_VERDICTS; verdict++)
        clf_json_set_count(stacks, clf_stack_verdict_name(verdict), recovery->by_verdict[verdict]);
    json_object_set_new(object, "stacks", stacks);
    return object;
}

static json_t *mode_json(const struct clf_mode_result *mode)
{
    json_t *object = json_object();
    json_object_set_new(object, "mode", clf_json_text(clf_mode_name(mode->mode)));
    set_verdict(object, mode->verdict, &mode->why);
    json_object_set_new(object, "useless", json_boolean(mode->useless));
    json_object_set_new(object, "unwinder",
                        clf_json_text(mode->recovery.is_judged ? "clearfiber" : "perf"));
    clf_json_set_count(object, "samples", mode->samples);
    clf_json_set_count(object, "complete", mode->complete);
    json_object_set_new(object, "complete_percent",
                        json_real(clf_percent(mode->complete, mode->samples)));
    clf_json_set_count(object, "counted", mode->counted);
    clf_json_set_count(object, "unknown", mode->unknown);
    clf_json_set_count(object, "stacked_unknown", mode->stacked_unknown);
    clf_json_set_count(object, "truncated", mode->truncated);
    clf_json_set_count(object, "lost", mode->lost);
    clf_json_set_count(object, "missing_symbols", mode->missing_symbols);
    clf_json_set_count(object, "kernel", mode->kernel);
    clf_json_set_count(object, "kernel_only", mode->kernel_only);
    clf_json_set_count(object, "exec", mode->exec);
    clf_json_set_count(object, "exit", mode->exiting);
    json_object_set_new(object, "roots", tallies(mode->roots, mode->root_count));
    json_object_set_new(object, "objects_missing_symbols",
                        tallies(mode->nameless_objects, mode->nameless_object_count));

    json_t *broken = json_array();
    for (size_t i = 0; i < mode->broken_count; i++)
        json_array_append_new(broken, breakage_json(&mode->broken[i]));
    json_object_set_new(object, "broken", broken);
    json_object_set_new(object, "clearfiber", recovery_json(&mode->recovery));
    return object;
}

void clf_write_check_json(const struct clf_result *result, FILE *stream)
{
    const struct clf_error *why;
    enum clf_verdict verdict = clf_result_verdict(result, &why);
    json_t *document = json_object();
    set_verdict(document, verdict, why);
    json_object_set_new(document, "interrupted", json_boolean(result->interrupted));

    json_t *modes = json_array();
    for (size_t i = 0; i < result->mode_count; i++)
        json_array_append_new(modes, mode_json(&result->modes[i]));
    json_object_set_new(document, "modes", modes);

    clf_json_write(document, stream);
}
