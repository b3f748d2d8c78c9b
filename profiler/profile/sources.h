/* What the debug information says of the program's source. A frame's file may also come from a
 * pprof or text input; only those listed here were named by DWARF. Zeroed sources are empty. */
#ifndef CLF_PROFILE_SOURCES_H
#define CLF_PROFILE_SOURCES_H

#include "base/intern.h"

#define CLF_MD5_SIZE 16

/* One object's account of one file. */
struct clf_named_source {
    const char *path; /* cleaned: see clf_path_clean */
    const char *object;
    int64_t built_at; /* the object's modification time, in seconds; or 0 */
    uint8_t md5[CLF_MD5_SIZE];
    bool has_md5;
};

struct clf_sources {
    struct clf_intern strings, files, starts;
};

/* `object` must outlive the sources. `md5` may be NULL. */
void clf_sources_add_file(struct clf_sources *sources, const char *path, const char *object,
                          const uint8_t *md5, int64_t built_at);

/* Notes the line at which a function's text begins. */
void clf_sources_add_start(struct clf_sources *sources, const char *symbol, const char *path,
                           uint32_t line);

/* Iterates over the accounts of `path`. *position starts as 0. Returns NULL after the last. */
const struct clf_named_source *clf_sources_next(const struct clf_sources *sources, const char *path,
                                                uint32_t *position);

/* The line at which the function that holds `line` begins, or 0. Several in one file may have one
 * name, as lambdas do. */
uint32_t clf_sources_start(const struct clf_sources *sources, const char *symbol, const char *path,
                           uint32_t line);

void clf_sources_deinit(struct clf_sources *sources);

#endif
