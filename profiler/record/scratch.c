#include "record/scratch.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *directory;

static void remove_directory(void)
{
    DIR *listing = opendir(directory);
    if (listing) {
        for (const struct dirent *entry; (entry = readdir(listing));)
            if (entry->d_name[0] != '.')
                unlinkat(dirfd(listing), entry->d_name, 0);
        closedir(listing);
    }
    rmdir(directory);
    free(directory);
}

char *clf_scratch_path(const char *name, struct clf_error *error)
{
    if (!directory) {
        const char *parent = getenv("TMPDIR");
        if (!parent || !*parent)
            parent = "/tmp";
        char *pattern = clf_format("%s/clearfiber-XXXXXX", parent);
        if (!mkdtemp(pattern)) {
            clf_fail(error, "system_error", "cannot make a directory in %s: %s; set TMPDIR", parent,
                     strerror(errno));
            free(pattern);
            return NULL;
        }
        directory = pattern;
        atexit(remove_directory);
    }
    return clf_format("%s/%s", directory, name);
}
