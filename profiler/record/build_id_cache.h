/* Keeps copies of recorded objects in perf's build-id cache, so that their names outlive them.
 *
 *     ~/.debug/PATH/BUILD-ID/KIND        the copy
 *     ~/.debug/.build-id/BU/ILD-ID       a relative link to its directory
 *
 * perf links a file there where it can. We always copy, since `cp` rewrites a file in place. */
#ifndef CLF_RECORD_BUILD_ID_CACHE_H
#define CLF_RECORD_BUILD_ID_CACHE_H

#include <stdbool.h>

/* Copies the open file, which was recorded as `path`, unless the cache has as full a copy. `kind`
 * is "elf", "vdso" or "kallsyms". On failure it says why, once, and returns false. */
bool clf_cache_keep(int fd, const char *path, const char *build_id, const char *kind);

/* Copies the open file to `destination`, making its directories. It fails in the same way. */
bool clf_cache_copy(int fd, const char *destination);

/* The cache's directory followed by `path`, for the caller to free. */
char *clf_cache_path_of(const char *path);

#endif
