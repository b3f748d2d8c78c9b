#include "symbols/finder.h"

#include "base/memory.h"

#include <stdlib.h>

struct clf_finder {
    struct clf_intern names; /* of a path and a build-id; numbers `objects` */
    struct clf_object **objects;
};

struct clf_finder *clf_finder_create(const struct clf_search *search, struct clf_profile *profile)
{
    (void)search, (void)profile;
    return clf_alloc(1, sizeof(struct clf_finder));
}

void clf_finder_destroy(struct clf_finder *finder)
{
    for (uint32_t i = 0; i < finder->names.count; i++)
        clf_object_close(finder->objects[i]);
    free(finder->objects);
    clf_intern_deinit(&finder->names);
    free(finder);
}

struct clf_object *clf_finder_object(struct clf_finder *finder, const char *path,
                                     const char *build_id)
{
    const char *key[] = {path, build_id}, *problem;
    uint32_t known = finder->names.count, number = clf_intern(&finder->names, key, sizeof key);
    if (number == known) {
        finder->objects = clf_grow(finder->objects, known, sizeof *finder->objects);
        finder->objects[number] = clf_object_open(path, build_id, &problem);
    }
    return finder->objects[number];
}

Dwarf_CFI *clf_finder_debug_frame(struct clf_finder *finder, const char *path, const char *build_id)
{
    (void)finder, (void)path, (void)build_id;
    return NULL;
}

const char *clf_finder_symbol(struct clf_finder *finder, const char *path, const char *build_id,
                              uint64_t address)
{
    (void)finder, (void)path, (void)build_id, (void)address;
    return NULL;
}

void clf_symbolize(struct clf_finder *finder, bool plain)
{
    (void)finder, (void)plain;
}
