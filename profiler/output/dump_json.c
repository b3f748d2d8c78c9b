/* The dump as JSON. docs/dump.md lists the fields. */
#include "output/dump_json.h"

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

static json_t *worker_of(const struct clf_census_task *fiber)
{
    return fiber->on_worker == CLF_NO_INDEX ? json_null() : json_integer(fiber->on_worker);
}

static json_t *describe_worker(const struct clf_census *census,
                               const struct clf_census_worker *worker)
{
    static const char *const keys[CLF_FIBER_STATES] = {"running", "runnable", "parked",
                                                       "not_started"};
    json_t *object = json_object();
    clf_json_set_count(object, "runtime", worker->runtime);
    clf_json_set_count(object, "index", worker->index);
    set_number(object, "thread", worker->tid);
    for (size_t i = 0; i < CLF_FIBER_STATES; i++)
        clf_json_set_count(object, keys[i], worker->counts[i]);
    set_number(object, "running_fiber", worker->running_fiber ? worker->running_fiber->id : 0);
    set_number(object, "held_ns", (uint64_t)clf__census_held(census, worker));
    return object;
}

static json_t *describe_fiber(const struct clf_census *census, const struct clf_census_task *fiber,
                              size_t group, size_t spawn_site)
{
    json_t *object = json_object();
    clf_json_set_count(object, "id", fiber->id);
    clf_json_set_text(object, "label", fiber->label);
    set(object, "state", json_string_nocheck(clf__fiber_state_names[fiber->state]));
    set(object, "priority", json_string_nocheck(clf__priority_name(fiber->priority)));
    set(object, "worker", worker_of(fiber));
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

static json_t *describe_root(struct clf_dump_root root)
{
    if (root.kind == CLF_ROOT_NONE)
        return json_null();
    json_t *object = json_object();
    clf_json_set_text(object, "name", root.name->function);
    clf_json_set_text(object, "object", root.name->object);
    clf_json_set_text(object, "evidence", clf_root_code(root.kind));
    return object;
}

static json_t *describe_group(const struct clf_dump *dump, const struct clf_census_group *group)
{
    const struct clf_census *census = &dump->census;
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
    set(object, "priority", json_string_nocheck(clf__priority_name(first->priority)));
    if (census->groups_by_worker)
        set(object, "worker", worker_of(first));
    set(object, "whole", json_boolean(first->is_whole || first->state == CLF_FIBER_NEW));
    set(object, "root", describe_root(clf_dump_root_of(dump, first)));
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

static void write_fibers(struct clf_json_writer *writer, const struct clf_census *census)
{
    struct clf_intern sites = {0};
    clf_json_begin_list(writer, "fibers");
    for (size_t i = 0; i < census->group_count; i++) {
        for (size_t j = 0; j < census->groups[i].count; j++) {
            const struct clf_census_task *fiber = census->groups[i].members[j];
            const struct clf_code_name *site = clf__census_spawn_site(census, fiber);
            clf_json_add_item(
                writer, describe_fiber(census, fiber, i, clf_intern(&sites, &site, sizeof site)));
        }
    }
    clf_json_end_list(writer);
    clf_json_begin_list(writer, "spawn_sites");
    for (size_t i = 0; i < sites.count; i++)
        clf_json_add_item(writer,
                          describe_code(*(const struct clf_code_name **)sites.entries[i].key));
    clf_json_end_list(writer);
    clf_intern_deinit(&sites);
}

void clf_dump_write_json(const struct clf_dump *dump, FILE *stream)
{
    const struct clf_census *census = &dump->census;
    json_t *top = json_object(), *warnings = json_array();
    clf_json_set_text(top, "incomplete", census->damage);
    clf_json_set_count(top, "workers", census->worker_count);
    set(top, "waits_are_exact", json_boolean(census->knows_now));
    for (size_t i = 0; i < dump->profile.warnings.count; i++)
        json_array_append_new(warnings, clf_json_text(dump->profile.warnings.entries[i].key));
    set(top, "warnings", warnings);

    struct clf_json_writer writer = clf_json_begin(stream, JSON_COMPACT);
    clf_json_add_members(&writer, top);
    clf_json_begin_list(&writer, "worker_list");
    for (size_t i = 0; i < census->worker_count; i++)
        clf_json_add_item(&writer, describe_worker(census, &census->workers[i]));
    clf_json_end_list(&writer);
    clf_json_begin_list(&writer, "deadlocks");
    for (size_t i = 0; i < census->cycle_count; i++)
        clf_json_add_item(&writer, describe_cycle(census, &census->cycles[i]));
    clf_json_end_list(&writer);
    clf_json_begin_list(&writer, "groups");
    for (size_t i = 0; i < census->group_count; i++)
        clf_json_add_item(&writer, describe_group(dump, &census->groups[i]));
    clf_json_end_list(&writer);
    write_fibers(&writer, census);
    clf_json_end(&writer);
}

void clf_dump_write_json_failure(const struct clf_error *error, FILE *stream)
{
    clf_json_write(
        json_pack("{ssso}", "reason_code", error->code, "reason", clf_json_text(error->message)),
        stream);
}
