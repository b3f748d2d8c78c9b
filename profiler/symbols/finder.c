#include "symbols/finder.h"

#include "base/memory.h"
#include "symbols/module.h"
#include "symbols/truncation.h"

#include <stdlib.h>

struct clf_finder {
    const struct clf_search *search;
    struct clf_profile *profile;
    struct clf_intern names; /* maps a path and a build-id to an index in `modules` */
    struct clf_module **modules;
    bool has_read_zeros; /* see truncation.h */
};

struct clf_finder *clf_finder_create(const struct clf_search *search, struct clf_profile *profile)
{
    struct clf_finder *finder = clf_alloc(1, sizeof *finder);
    finder->search = search;
    finder->profile = profile;
    clf_survive_truncation();
    return finder;
}

void clf_finder_destroy(struct clf_finder *finder)
{
    for (uint32_t i = 0; i < finder->names.count; i++) {
        clf_module_deinit(finder->modules[i]);
        free(finder->modules[i]);
    }
    free(finder->modules);
    clf_intern_deinit(&finder->names);
    free(finder);
}

struct clf_profile *clf_finder_profile(const struct clf_finder *finder)
{
    return finder->profile;
}

const struct clf_search *clf_finder_search(const struct clf_finder *finder)
{
    return finder->search;
}

/* A build-id becomes part of paths and URLs, so it must be plain hex digits. */
static bool is_build_id(const char *text)
{
    return text && strlen(text) >= 4 && text[strspn(text, "0123456789abcdef")] == '\0' &&
           text[strspn(text, "0")] != '\0';
}

struct clf_module *clf_finder_module(struct clf_finder *finder, const char *path,
                                     const char *build_id)
{
    const char *key[] = {path, build_id};
    uint32_t known = finder->names.count, number = clf_intern(&finder->names, key, sizeof key);
    if (number == known) {
        struct clf_module *module = clf_alloc(1, sizeof *module);
        module->search = finder->search;
        module->profile = finder->profile;
        module->path = path;
        module->build_id = is_build_id(build_id) ? build_id : NULL;
        finder->modules = clf_grow(finder->modules, known, sizeof *finder->modules);
        finder->modules[number] = module;
    }
    return finder->modules[number];
}

/* The path of a file of the module that was written while it was mapped, or NULL. */
static const char *changed_file(const struct clf_module *module)
{
    const struct clf_elf_file *files[] = {module->own, module->debug, module->shared};
    for (size_t i = 0; i < CLF_COUNT_OF(files); i++) {
        if (clf_elf_file_has_changed(files[i]))
            return files[i]->path;
    }
    return NULL;
}

static bool has_read_zeros(struct clf_finder *finder)
{
    finder->has_read_zeros |= clf_met_truncation();
    return finder->has_read_zeros;
}

void clf_finder_warn_of_changes(struct clf_finder *finder)
{
    bool is_unexplained = has_read_zeros(finder);
    for (uint32_t i = 0; i < finder->names.count; i++) {
        const char *path = changed_file(finder->modules[i]);
        if (!path)
            continue;
        clf_profile_warn(finder->profile,
                         "%s changed while it was read, so its frames may be wrong; try again",
                         path);
        is_unexplained = false;
    }
    if (is_unexplained)
        clf_profile_warn(finder->profile,
                         "part of an object could not be read, so its frames may be wrong");
}

bool clf_finder_is_intact(struct clf_finder *finder, struct clf_error *error)
{
    bool is_damaged = has_read_zeros(finder);
    for (uint32_t i = 0; i < finder->names.count; i++) {
        const char *path = changed_file(finder->modules[i]);
        if (path)
            return clf_refuse_changed_file(path, error);
    }
    return !is_damaged || clf_fail(error, "missing_object", "part of an object could not be read");
}

struct clf_object *clf_finder_object(struct clf_finder *finder, const char *path,
                                     const char *build_id)
{
    return clf_module_object(clf_finder_module(finder, path, build_id));
}

Dwarf_CFI *clf_finder_debug_frame(struct clf_finder *finder, const char *path, const char *build_id)
{
    struct clf_elf_file *file =
        clf_module_file_with(clf_finder_module(finder, path, build_id), "frame");
    return file && clf_elf_file_dwarf(file) ? dwarf_getcfi(file->dwarf) : NULL;
}

const char *clf_finder_symbol(struct clf_finder *finder, const char *path, const char *build_id,
                              uint64_t address)
{
    const struct clf_symbol *symbol =
        clf_table_find(clf_module_table(clf_finder_module(finder, path, build_id)), address);
    return symbol ? symbol->name : NULL;
}

const char *clf_finder_name(struct clf_finder *finder, const char *path, const char *build_id,
                            uint64_t address)
{
    struct clf_table *table = clf_module_table(clf_finder_module(finder, path, build_id));
    return clf_table_name(table, clf_table_find(table, address));
}

bool clf_finder_extent(struct clf_finder *finder, const char *path, const char *build_id,
                       uint64_t address, struct clf_range *extent)
{
    return clf_table_extent(clf_module_table(clf_finder_module(finder, path, build_id)), address,
                            extent);
}
