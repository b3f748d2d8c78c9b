#include "profile/sources.h"

#include "base/path.h"

#include <stdlib.h>
#include <string.h>

struct start {
    const char *symbol, *path;
    uint64_t line; /* 64 bits, so no padding is hashed */
};

static const char *add_path(struct clf_sources *sources, const char *path)
{
    char *clean = clf_path_clean(path);
    const char *kept = clf_intern_string(&sources->strings, clean);
    free(clean);
    return kept;
}

void clf_sources_add_file(struct clf_sources *sources, const char *path, const char *object,
                          const uint8_t *md5, int64_t built_at)
{
    struct clf_named_source key;
    memset(&key, 0, sizeof key); /* the padding is hashed too */
    key.path = add_path(sources, path);
    key.object = object;
    key.built_at = built_at;
    key.has_md5 = md5 != NULL;
    if (md5)
        memcpy(key.md5, md5, sizeof key.md5);
    clf_intern(&sources->files, &key, sizeof key);
}

void clf_sources_add_start(struct clf_sources *sources, const char *symbol, const char *path,
                           uint32_t line)
{
    struct start key = {clf_intern_string(&sources->strings, symbol), add_path(sources, path),
                        line};
    clf_intern(&sources->starts, &key, sizeof key);
}

const struct clf_named_source *clf_sources_next(const struct clf_sources *sources, const char *path,
                                                uint32_t *position)
{
    char *clean = clf_path_clean(path);
    const struct clf_named_source *found = NULL;
    while (!found && *position < sources->files.count) {
        const struct clf_named_source *file = sources->files.entries[(*position)++].key;
        if (strcmp(file->path, clean) == 0)
            found = file;
    }
    free(clean);
    return found;
}

uint32_t clf_sources_start(const struct clf_sources *sources, const char *symbol, const char *path,
                           uint32_t line)
{
    char *clean = clf_path_clean(path);
    uint32_t nearest = 0;
    for (uint32_t i = 0; i < sources->starts.count; i++) {
        const struct start *start = sources->starts.entries[i].key;
        if (start->line <= line && start->line > nearest && strcmp(start->symbol, symbol) == 0 &&
            strcmp(start->path, clean) == 0)
            nearest = (uint32_t)start->line;
    }
    free(clean);
    return nearest;
}

void clf_sources_deinit(struct clf_sources *sources)
{
    clf_intern_deinit(&sources->strings);
    clf_intern_deinit(&sources->files);
    clf_intern_deinit(&sources->starts);
}
