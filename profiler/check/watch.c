#include "check/watch.h"

#include "base/memory.h"
#include "symbols/elf_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct clf_watched_file {
    char *path;
    struct stat status; /* zeros if there was no file */
};

/* A JIT compiler maps its dump file, and goes on writing to it. An empty file may be an object
 * whose copying has just begun. */
static bool is_no_object(const char *path)
{
    char magic[SELFMAG];
    int fd = clf_open_regular(path);
    if (fd < 0)
        return false;
    bool differs = read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) != 0;
    close(fd);
    return differs;
}

void clf_watch_add(struct clf_watch *watch, const char *sysroot, const char *path)
{
    struct clf_watched_file file = {.path = clf_format("%s%s", sysroot ? sysroot : "", path)};
    stat(file.path, &file.status);
    if (is_no_object(file.path)) {
        free(file.path);
        return;
    }
    watch->files = clf_grow(watch->files, watch->count, sizeof file);
    watch->files[watch->count++] = file;
}

/* A file that has gone misleads nobody: whoever needs it next reports it missing. */
bool clf_watch_is_undisturbed(const struct clf_watch *watch, struct clf_error *error)
{
    for (size_t i = 0; i < watch->count; i++) {
        const struct clf_watched_file *file = &watch->files[i];
        struct stat now;
        if (stat(file->path, &now) == 0 && S_ISREG(now.st_mode) &&
            clf_file_differs(&file->status, &now))
            return clf_refuse_changed_file(file->path, error);
    }
    return true;
}

void clf_watch_deinit(struct clf_watch *watch)
{
    for (size_t i = 0; i < watch->count; i++)
        free(watch->files[i].path);
    free(watch->files);
}
