/* Finds and reads source files, and tells whether they are what was built.
 *
 * A path comes from someone else's recording or binary, and what it names may end up in a page that
 * is sent on. So only regular files of text are read, and only those whose real name, with every
 * symbolic link followed, is that of source code. */
#ifndef CLF_SYMBOLS_SOURCE_FILES_H
#define CLF_SYMBOLS_SOURCE_FILES_H

#include "base/cursor.h"
#include "profile/filter.h"

enum clf_source_state {
    CLF_SOURCE_ABSENT,    /* or refused */
    CLF_SOURCE_SAME,      /* by its checksum */
    CLF_SOURCE_UNCHECKED, /* nothing tells */
    CLF_SOURCE_NEWER,     /* than the object, and there is no checksum */
    CLF_SOURCE_DIFFERENT,
};

struct clf_source_file {
    enum clf_source_state state;
    char *path;               /* where it was found; or NULL */
    char *remark;             /* a sentence that explains the state */
    struct clf_cursor *lines; /* the first is line 1. They lack their ends */
    uint32_t line_count;
    void *bytes;
};

/* Set the first three, and zero the rest. */
struct clf_source_files {
    const struct clf_sources *named;
    const struct clf_texts *maps; /* each OLD=NEW */
    const char *sysroot;          /* or NULL */

    struct clf_intern paths;
    struct clf_source_file **files;
};

/* Never NULL. Each path is looked for once, and the result lasts until deinit. */
const struct clf_source_file *clf_source_file(struct clf_source_files *files, const char *path);

/* How many were found and read. */
uint32_t clf_source_files_read(const struct clf_source_files *files);

void clf_source_files_deinit(struct clf_source_files *files);

#endif
