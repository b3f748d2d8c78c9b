/* Notices an object that changes during a check. perf, our unwinder and the judge each open it
 * anew, so each may see a steady file while the verdict mixes two. */
#ifndef CLF_CHECK_WATCH_H
#define CLF_CHECK_WATCH_H

#include "base/error.h"

#include <stddef.h>

/* Starts zeroed. */
struct clf_watch {
    struct clf_watched_file *files;
    size_t count;
};

/* `sysroot` may be NULL. */
void clf_watch_add(struct clf_watch *watch, const char *sysroot, const char *path);

/* Fails if a file has been written, replaced or created since it was added. */
bool clf_watch_is_undisturbed(const struct clf_watch *watch, struct clf_error *error);
void clf_watch_deinit(struct clf_watch *watch);

#endif
