#include "symbols/debuginfod.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

char *clf_debuginfod_fetch(const char *kind, const char *build_id, struct clf_profile *profile)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers) {
        clf_profile_warn(profile, "--debuginfod does nothing until DEBUGINFOD_URLS names a server");
        return NULL;
    }
    /* Loaded at run time, so that only --debuginfod needs this library and libcurl. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        clf_profile_warn(profile, "--debuginfod needs libdebuginfod.so.1: %s", dlerror());
        return NULL;
    }
    char *name = clf_format("debuginfod_find_%s", kind), *path = NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, name);
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (client) {
        int fd = find(client, build_id, 0, &path); /* a length of 0 means hex digits */
        if (fd >= 0)
            close(fd);
        end(client);
    }
    free(name);
    dlclose(library);
    return path;
}
