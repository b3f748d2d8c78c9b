#include "dump/dump.h"

#include "base/memory.h"
#include "profile/short_names.h"
#include "unwind/classify.h"

#include <stdlib.h>

static uint32_t frame_at(struct clf_dump *dump, uint64_t address)
{
    struct clf_frame frame = {.offset = address};
    const struct clf_mapping *mapping = clf_space_find(&dump->space, address);
    if (mapping) {
        frame.object = mapping->path;
        frame.build_id = mapping->build_id;
        frame.offset += mapping->offset - mapping->start;
    }
    return clf_profile_add_frame(&dump->profile, &frame);
}

/* The frame's address within its object's file, which is what addr2line takes. */
static uint64_t address_in_object(struct clf_dump *dump, const struct clf_frame *frame)
{
    const struct clf_object *object =
        frame->object ? clf_finder_object(dump->finder, frame->object, frame->build_id) : NULL;
    uint64_t address;
    struct clf_code code;
    return object && clf_object_locate(object, frame->offset, &address, &code) ? address
                                                                               : frame->offset;
}

static void name_sites(struct clf_dump *dump)
{
    struct clf_census *census = &dump->census;
    for (uint32_t i = 0; i < census->site_map.count; i++)
        frame_at(dump, census->site_map.addresses[i]);
    clf_symbolize(dump->finder, false);
    for (uint32_t i = 0; i < census->site_map.count; i++) {
        struct clf_census_site *site = &census->sites[i];
        uint32_t nameless = frame_at(dump, census->site_map.addresses[i]);
        const uint32_t *named = clf_profile_expand(&dump->profile, &nameless, &site->count);
        site->names = clf_alloc(site->count, sizeof *site->names);
        for (uint32_t j = 0; j < site->count; j++) {
            const struct clf_frame *frame = clf_profile_frame(&dump->profile, named[j]);
            site->names[j] = (struct clf_code_name){frame->symbol, frame->file, frame->object,
                                                    address_in_object(dump, frame), frame->line};
        }
    }
    for (size_t i = 0; i < dump->profile.gap_count; i++)
        clf_profile_warn(&dump->profile, "frames in %s have no names: %s",
                         dump->profile.gaps[i].object, dump->profile.gaps[i].problem);
}

void clf_dump_shorten_names(struct clf_dump *dump)
{
    const struct clf_census *census = &dump->census;
    const char ***functions = NULL;
    size_t count = 0;
    for (uint32_t i = 0; i < census->site_map.count; i++) {
        for (uint32_t j = 0; j < census->sites[i].count; j++) {
            if (!census->sites[i].names[j].function)
                continue;
            functions = clf_grow(functions, count, sizeof *functions);
            functions[count++] = &census->sites[i].names[j].function;
        }
    }
    struct clf_name *names = clf_alloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i].full = *functions[i];
    clf_shorten_names(names, count, &dump->profile.strings);
    for (size_t i = 0; i < count; i++)
        *functions[i] = names[i].shortened;
    free(names);
    free(functions);
}

static const struct clf_census_site *last_site(const struct clf_census *census,
                                               const struct clf_census_task *fiber)
{
    return clf__census_site(census, census->frames[fiber->first_frame + fiber->depth - 1]);
}

static void find_roots(struct clf_dump *dump)
{
    const struct clf_census *census = &dump->census;
    struct clf_classifier classifier = {dump->finder};
    dump->site_roots = clf_alloc(census->site_map.count, sizeof *dump->site_roots);
    for (size_t i = 0; i < census->group_count; i++) {
        const struct clf_census_task *fiber = census->groups[i].members[0];
        if (fiber->depth == 0)
            continue;
        size_t number = (size_t)(last_site(census, fiber) - census->sites);
        if (dump->site_roots[number] != CLF_ROOT_NONE)
            continue;
        uint64_t address = census->site_map.addresses[number];
        struct clf_frame frame = *clf_profile_frame(&dump->profile, frame_at(dump, address));
        frame.is_caller = fiber->depth > 1;
        /* The library publishes its root's address, so that needs no file. */
        dump->site_roots[number] =
            address + 1 == dump->roots[0] ? CLF_ROOT_FIBER : clf_root_of(&classifier, &frame);
    }
}

struct clf_dump_root clf_dump_root_of(const struct clf_dump *dump,
                                      const struct clf_census_task *fiber)
{
    if (fiber->depth == 0)
        return (struct clf_dump_root){0};
    const struct clf_census_site *site = last_site(&dump->census, fiber);
    enum clf_root kind = dump->site_roots[site - dump->census.sites];
    return (struct clf_dump_root){kind, kind ? &site->names[site->count - 1] : NULL};
}

static bool fail_if_cut(const struct clf_target *target, struct clf_error *error)
{
    return target->cut && clf_fail(error, "cut_core", "%s: %s", target->name, target->cut);
}

bool clf_dump_open(struct clf_dump *dump, pid_t pid, const char *core, const char *executable,
                   struct clf_search search, struct clf_error *error)
{
    struct clf_target *target = &dump->target;
    struct clf_census *census = &dump->census;
    *dump = (struct clf_dump){.search = search,
                              .target = {.profile = &dump->profile, .core = -1},
                              .census = {.read = clf_target_read, .context = target}};
    dump->finder = clf_finder_create(&dump->search, &dump->profile);
    if (!(pid ? clf_target_open_live(target, pid, error)
              : clf_target_open_core(target, core, executable, error)))
        return fail_if_cut(target, error);
    if (!search.sysroot)
        dump->search.sysroot = target->sysroot;
    snprintf(dump->profile.architecture, sizeof dump->profile.architecture, "%s",
             target->machine->name);
    census->damage = target->cut;
    return clf_dump_find_objects(dump, error) || fail_if_cut(target, error);
}

bool clf_dump_init(struct clf_dump *dump, pid_t pid, const char *core, const char *executable,
                   struct clf_search search, bool groups_by_worker, struct clf_error *error)
{
    struct clf_census *census = &dump->census;
    if (!clf_dump_open(dump, pid, core, executable, search, error) ||
        !clf_dump_take_snapshot(dump, error))
        return false;
    clf__census_find_cycles(census, NULL);
    census->groups_by_worker = groups_by_worker;
    clf__census_group(census);
    if (census->lacks_memory)
        clf_out_of_memory();
    name_sites(dump);
    find_roots(dump);
    return true;
}

void clf_dump_deinit(struct clf_dump *dump)
{
    clf__census_deinit(&dump->census);
    free(dump->site_roots);
    clf_space_clear(&dump->space);
    clf_target_deinit(&dump->target);
    clf_finder_destroy(dump->finder);
    clf_profile_deinit(&dump->profile);
}
