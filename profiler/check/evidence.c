#include "check/evidence.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool names_a_file(const char *path)
{
    return path[0] == '/' && !starts_with(path, "//anon") && !starts_with(path, "/dev/zero") &&
           !starts_with(path, "/anon_hugepage") && !starts_with(path, "/SYSV");
}

static const struct clf_module *find_module(struct clf_evidence *evidence, const char *path)
{
    uint32_t known = evidence->module_paths.count;
    uint32_t number = clf_intern(&evidence->module_paths, &path, sizeof path);
    if (number < known)
        return evidence->modules[number];

    struct clf_module *module = clf_alloc(1, sizeof *module);
    evidence->modules = clf_grow(evidence->modules, known, sizeof *evidence->modules);
    evidence->modules[number] = module;
    module->path = path;
    module->system = clf_is_system_library(path);
    module->c_library = module->system && (strstr(path, "/libc.so") || strstr(path, "/ld-"));
    module->generated = clf_is_generated_code(path);

    const char *build_id = clf_profile_build_id(evidence->profile, path);
    bool vdso = strcmp(path, CLF_VDSO) == 0;
    module->hidden_from_perf = vdso && build_id && !clf_vdso_is_cached(build_id);
    if (vdso || (names_a_file(path) && !module->generated))
        module->object = clf_object_open(path, build_id, &module->problem);
    struct clf_object *object = module->object;
    if (object) {
        module->problem = NULL;
        module->omits_frame_pointers = clf_cfi_omits_frame_pointers(object);
        module->static_program =
            clf_cfi_row(object, object->entry + CLF_ENTRY_CFI_OFFSET).ends_stack &&
            !clf_object_has_segment(object, PT_INTERP);
        module->cfi_unindexed = object->cfi && !clf_object_has_segment(object, PT_GNU_EH_FRAME);
    }
    return module;
}

void clf_evidence_init(struct clf_evidence *evidence, const struct clf_profile *profile,
                       const char *const *roots, size_t root_count)
{
    *evidence = (struct clf_evidence){.profile = profile};
    evidence->sites = clf_alloc(profile->frames.count, sizeof *evidence->sites);
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        struct clf_site *site = &evidence->sites[i];
        site->frame = clf_profile_frame(profile, i);
        if (!site->frame->object)
            continue;
        site->module = find_module(evidence, site->frame->object);
        clf_site_examine(site, roots, root_count);
    }
}

void clf_evidence_deinit(struct clf_evidence *evidence)
{
    for (uint32_t i = 0; i < evidence->module_paths.count; i++) {
        clf_object_close(evidence->modules[i]->object);
        free(evidence->modules[i]);
    }
    free(evidence->modules);
    free(evidence->sites);
    clf_intern_deinit(&evidence->module_paths);
}
