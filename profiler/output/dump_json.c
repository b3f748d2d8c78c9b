/* docs/dump.md lists the fields. The JSON is written one item at a time, each on a line, since
 * building it in memory for a million fibers would take gigabytes. */
#include "output/dump_json.h"

#include "base/memory.h"
#include "output/json.h"

#include <inttypes.h>

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

static void set_address(json_t *object, const char *key, uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "%#" PRIx64, address);
    set(object, key, json_string_nocheck(text));
}

/* Writes 0 as null. */
static void set_number(json_t *object, const char *key, uint64_t number)
{
    if (number)
        clf_json_set_count(object, key, number);
    else
        set(object, key, json_null());
}

static json_t *describe_code(const struct clf_code_name *name)
{
    json_t *object = json_object();
    clf_json_set_text(object, "function", name->function);
    clf_json_set_text(object, "file", name->file);
    set_number(object, "line", name->line);
    clf_json_set_text(object, "object", name->object);
    set_address(object, "address", name->offset);
    return object;
}

static json_t *refer_to(const struct clf_census_task *task)
{
    json_t *object = json_pack("{ss}", "kind", task->id ? "fiber" : "thread");
    set_number(object, "id", task->id ? task->id : task->tid);
    return object;
}

static json_t *describe_holder(const struct clf_census *census, const struct clf_census_task *task)
{
    if (task->holder_kind == CLF_HOLDER_TASK)
        return refer_to(&census->tasks[task->holder]);
    json_t *object =
        json_pack("{ss}", "kind", task->holder_kind == CLF_HOLDER_ENDED ? "ended" : "readers");
    if (task->holder_kind == CLF_HOLDER_READERS)
        clf_json_set_count(object, "count", task->holder);
    return object;
}

static json_t *describe_fiber(const struct clf_census *census, const struct clf_census_task *fiber,
                              size_t group, size_t spawn_site)
{
    json_t *object = json_object();
    clf_json_set_count(object, "id", fiber->id);
    clf_json_set_text(object, "label", fiber->label);
    set(object, "state", json_string_nocheck(clf__fiber_state_names[fiber->state]));
    if (fiber->state == CLF_FIBER_RUNNING)
        set_number(object, "thread", fiber->tid);
    if (fiber->state == CLF_FIBER_PARKED) {
        int64_t waited = clf__census_waited(census, fiber);
        clf_json_set_text(object, "reason", census->reasons[fiber->reason]);
        set(object, "waited_ns", waited < 0 ? json_null() : json_integer(waited));
        set(object, "has_deadline", json_boolean(fiber->has_deadline));
        set_number(object, "overdue_ns", (uint64_t)clf__census_overdue(census, fiber));
    }
    if (fiber->awaited)
        set_address(object, "awaited", fiber->awaited);
    if (fiber->has_descriptor)
        clf_json_set_count(object, "descriptor", fiber->descriptor);
    if (fiber->holder_kind != CLF_HOLDER_NONE)
        set(object, "waits_for", describe_holder(census, fiber));
    set_number(object, "spawner", fiber->spawner);
    clf_json_set_count(object, "spawn_site", spawn_site);
    clf_json_set_count(object, "group", group);
    return object;
}

static json_t *describe_group(const struct clf_census *census, const struct clf_census_group *group)
{
    const struct clf_census_task *first = group->members[0];
    json_t *object = json_object(), *frames = json_array();
    for (uint32_t i = 0; i < first->depth; i++) {
        const struct clf_census_site *site =
            clf__census_site(census, census->frames[first->first_frame + i]);
        for (uint32_t j = 0; j < site->count; j++) {
            json_t *frame = describe_code(&site->names[j]);
            set(frame, "inlined", json_boolean(j + 1 < site->count));
            json_array_append_new(frames, frame);
        }
    }
    clf_json_set_count(object, "count", group->count);
    clf_json_set_text(object, "function", clf__census_function(census, first)->function);
    set(object, "whole", json_boolean(first->is_whole || first->state == CLF_FIBER_NEW));
    set(object, "frames", frames);
    return object;
}

static json_t *describe_cycle(const struct clf_census *census, const struct clf_census_cycle *cycle)
{
    json_t *members = json_array();
    const struct clf_census_task *task = &census->tasks[cycle->first];
    for (uint32_t i = 0; i < cycle->length; i++, task = &census->tasks[task->holder])
        json_array_append_new(members, refer_to(task));
    bool is_unknown = !cycle->has_deadline && cycle->threads;
    return json_pack("{soso}", "has_deadline",
                     is_unknown ? json_null() : json_boolean(cycle->has_deadline), "members",
                     members);
}

static void put(FILE *stream, const char *before, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    if (!text)
        clf_out_of_memory();
    fputs(before, stream);
    fputs(text, stream);
    free(text);
    json_decref(value);
}

static void put_item(FILE *stream, size_t index, json_t *item)
{
    put(stream, index ? ",\n" : "\n", item);
}

static void put_fibers(const struct clf_census *census, FILE *stream)
{
    struct clf_intern sites = {0};
    size_t count = 0;
    fputs("],\n\"fibers\":[", stream);
    for (size_t i = 0; i < census->group_count; i++) {
        for (size_t j = 0; j < census->groups[i].count; j++) {
            const struct clf_census_task *fiber = census->groups[i].members[j];
            const struct clf_code_name *site = clf__census_spawn_site(census, fiber);
            put_item(stream, count++,
                     describe_fiber(census, fiber, i, clf_intern(&sites, &site, sizeof site)));
        }
    }
    fputs("],\n\"spawn_sites\":[", stream);
    for (size_t i = 0; i < sites.count; i++)
        put_item(stream, i, describe_code(*(const struct clf_code_name **)sites.entries[i].key));
    clf_intern_deinit(&sites);
}

void clf_dump_write_json(const struct clf_dump *dump, FILE *stream)
{
    const struct clf_census *census = &dump->census;
    put(stream, "{\"incomplete\":", clf_json_text(census->damage));
    fprintf(stream, ",\"workers\":%zu,\"waits_are_exact\":%s,\n\"warnings\":[",
            census->worker_count, census->knows_now ? "true" : "false");
    for (size_t i = 0; i < dump->profile.warnings.count; i++)
        put_item(stream, i, clf_json_text(dump->profile.warnings.entries[i].key));
    fputs("],\n\"deadlocks\":[", stream);
    for (size_t i = 0; i < census->cycle_count; i++)
        put_item(stream, i, describe_cycle(census, &census->cycles[i]));
    fputs("],\n\"groups\":[", stream);
    for (size_t i = 0; i < census->group_count; i++)
        put_item(stream, i, describe_group(census, &census->groups[i]));
    put_fibers(census, stream);
    fputs("]}\n", stream);
}

void clf_dump_write_json_failure(const struct clf_error *error, FILE *stream)
{
    put(stream, "",
        json_pack("{ssso}", "reason_code", error->code, "reason", clf_json_text(error->message)));
    fputc('\n', stream);
}
