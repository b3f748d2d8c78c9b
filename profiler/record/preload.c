#include "record/preload.h"

#include "base/memory.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

char *clf_find_own_library(const char *soname)
{
    static const char *const directories[] = {CLF_TO_LIBRARIES, "../lib", "../sampler",
                                              "../../runtime/context"};
    char *found = NULL;
    char *self = realpath("/proc/self/exe", NULL);
    const char *directory = self ? dirname(self) : NULL;
    for (size_t i = 0; directory && !found && i < CLF_COUNT_OF(directories); i++) {
        char *path = clf_format("%s/%s/%s", directory, directories[i], soname);
        found = realpath(path, NULL);
        free(path);
    }
    free(self);
    return found;
}

static void set_variable(const char *name, char *value)
{
    setenv(name, value, 1);
    free(value);
}

static void append_to_variable(const char *name, const char *item, size_t length)
{
    const char *others = getenv(name);
    set_variable(name, clf_format("%s%s%.*s", others ? others : "", others && *others ? ":" : "",
                                  (int)length, item));
}

void clf_preload(const char *library)
{
    /* A space ends an item of LD_PRELOAD, but not one of LD_LIBRARY_PATH. */
    if (strchr(library, ' ')) {
        const char *slash = strrchr(library, '/');
        append_to_variable("LD_LIBRARY_PATH", library, (size_t)(slash - library));
        library = slash + 1;
    }
    append_to_variable("LD_PRELOAD", library, strlen(library));
    /* gcc's AddressSanitizer refuses to run behind a preloaded library, unless told not to check.
     * The user's own options come last, and so override ours. */
    const char *asan = getenv("ASAN_OPTIONS");
    set_variable("ASAN_OPTIONS", clf_format("verify_asan_link_order=0:%s", asan ? asan : ""));
}
