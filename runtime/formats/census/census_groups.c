/* Gathers the fibers that are doing the same thing, and lists the code that needs a name. */
#include "formats/census/census.h"

#include "base/prefix.h"

#include <stdlib.h>
#include <string.h>

#define ORDER_BY(left, right)                 \
    do {                                      \
        if ((left) != (right))                \
            return (left) < (right) ? -1 : 1; \
    } while (0)

static int compare_doings(const struct clf_census *census, const struct clf_census_task *a,
                          const struct clf_census_task *b)
{
    if (census->groups_by_worker)
        ORDER_BY(a->on_worker, b->on_worker);
    ORDER_BY(a->state, b->state);
    ORDER_BY(a->reason, b->reason);
    ORDER_BY(a->priority, b->priority);
    ORDER_BY(a->fn, b->fn);
    ORDER_BY(a->is_whole, b->is_whole);
    ORDER_BY(a->depth, b->depth);
    for (uint32_t i = 0; i < a->depth; i++)
        ORDER_BY(census->frames[a->first_frame + i], census->frames[b->first_frame + i]);
    return 0;
}

static int compare_fibers(const void *left, const void *right, void *census)
{
    struct clf_census_task *const *a = left, *const *b = right;
    int order = compare_doings(census, *a, *b);
    ORDER_BY(order, 0);
    ORDER_BY((*a)->id, (*b)->id);
    return 0;
}

/* Unusual groups come first, and the largest groups last. */
static int compare_groups(const void *left, const void *right, void *census)
{
    const struct clf_census_group *a = left, *b = right;
    if (((const struct clf_census *)census)->groups_by_worker)
        ORDER_BY(a->members[0]->on_worker, b->members[0]->on_worker);
    ORDER_BY(!a->has_cycle, !b->has_cycle);
    ORDER_BY(a->members[0]->state != CLF_FIBER_RUNNING, b->members[0]->state != CLF_FIBER_RUNNING);
    ORDER_BY(a->count, b->count);
    ORDER_BY(a->members[0]->id, b->members[0]->id);
    return 0;
}

static void want_site(struct clf_census *census, uint64_t address)
{
    census->lacks_memory |= clf__address_map_add(&census->site_map, address) == CLF_NO_INDEX;
}

static bool start_group(struct clf_census *census, struct clf_census_task **first)
{
    if (!clf__census_grow(census, &census->groups, census->group_count, sizeof *census->groups))
        return false;
    census->groups[census->group_count++] = (struct clf_census_group){.members = first};
    want_site(census, (*first)->fn);
    for (uint32_t i = 0; i < (*first)->depth; i++)
        want_site(census, census->frames[(*first)->first_frame + i]);
    return true;
}

static void count_on_worker(struct clf_census *census, const struct clf_census_task *fiber)
{
    if (fiber->on_worker == CLF_NO_INDEX)
        return;
    struct clf_census_worker *worker = &census->workers[fiber->on_worker];
    worker->counts[fiber->state]++;
    if (fiber->state == CLF_FIBER_RUNNING)
        worker->running_fiber = fiber;
}

void clf__census_group(struct clf_census *census)
{
    struct clf_census_task **fibers = calloc((size_t)census->task_map.count + 1, sizeof *fibers);
    if (!(census->fibers = fibers)) {
        census->lacks_memory = true;
        return;
    }
    size_t count = 0;
    for (uint32_t i = 0; i < census->task_map.count; i++)
        if (census->tasks[i].id)
            fibers[count++] = &census->tasks[i];
    census->fiber_count = count;
    qsort_r(fibers, count, sizeof *fibers, compare_fibers, census);
    for (size_t i = 0; i < count; i++) {
        if ((i == 0 || compare_doings(census, fibers[i - 1], fibers[i]) != 0) &&
            !start_group(census, &fibers[i]))
            return;
        struct clf_census_group *group = &census->groups[census->group_count - 1];
        group->count++;
        group->has_cycle |= fibers[i]->is_in_cycle;
        want_site(census, fibers[i]->spawned_at);
        count_on_worker(census, fibers[i]);
    }
    if (count)
        qsort_r(census->groups, census->group_count, sizeof *census->groups, compare_groups,
                census);
    census->sites = calloc((size_t)census->site_map.count + 1, sizeof *census->sites);
    census->lacks_memory |= !census->sites;
}

const struct clf_census_site *clf__census_site(const struct clf_census *census, uint64_t address)
{
    return &census->sites[clf__address_map_find(&census->site_map, address)];
}

const struct clf_code_name *clf__census_function(const struct clf_census *census,
                                                 const struct clf_census_task *fiber)
{
    const struct clf_census_site *site = clf__census_site(census, fiber->fn);
    return &site->names[site->count - 1];
}

static bool is_ours(const char *function)
{
    return clf__starts_with(function, "clf_") || clf__starts_with(function, "clf::");
}

/* In clf_dump, names come from the C++ library, which puts a template's return type first. */
static const char *without_return_type(const char *function)
{
    const char *start = function;
    int depth = 0;
    for (const char *c = function; c && *c; c++) {
        bool begins_word = c == start || c[-1] == ':';
        bool begins_parameters = *c == '(' && !begins_word && !clf__starts_with(start, "decltype");
        if (depth == 0 && (begins_parameters || (begins_word && clf__starts_with(c, "operator"))))
            break;
        if (depth == 0 && *c == ' ')
            start = c + 1;
        depth += (strchr("<({[", *c) != NULL) - (strchr(">)}]", *c) != NULL);
    }
    return start;
}

const struct clf_code_name *clf__census_wrapped_function(const struct clf_census *census,
                                                         const struct clf_census_task *fiber)
{
    const char *spawned = without_return_type(clf__census_function(census, fiber)->function);
    if (!fiber->is_whole || !clf__starts_with(spawned, "clf::"))
        return NULL;
    bool is_inside_wrapper = false;
    for (uint32_t i = fiber->depth; i-- > 0;) {
        const struct clf_census_site *site =
            clf__census_site(census, census->frames[fiber->first_frame + i]);
        for (uint32_t j = site->count; j-- > 0;) {
            const char *function = without_return_type(site->names[j].function);
            if (clf__starts_with(function, "clf::"))
                is_inside_wrapper = true;
            else if (is_inside_wrapper && !clf__starts_with(function, "std::"))
                return function && !is_ours(function) ? &site->names[j] : NULL;
        }
    }
    return NULL;
}

/* Passes over the headers' wrappers, which are inlined into the program's function. */
const struct clf_code_name *clf__census_spawn_site(const struct clf_census *census,
                                                   const struct clf_census_task *fiber)
{
    const struct clf_census_site *site = clf__census_site(census, fiber->spawned_at);
    uint32_t i = 0;
    while (i + 1 < site->count && is_ours(site->names[i].function))
        i++;
    return &site->names[i];
}
