#include "record/build_id_cache.h"

#include "base/memory.h"
#include "base/say.h"
#include "symbols/object.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_SIZE = 256 << 10
};

char *clf_cache_path_of(const char *path)
{
    const char *home = getenv("HOME");
    return clf_format("%s/.debug/%s", home ? home : ".", path + (*path == '/'));
}

static bool complain(const char *destination)
{
    static bool has_complained;
    if (!has_complained)
        clf_say("cannot write %s: %s. Report before the program is rebuilt, or set HOME to a "
                "directory that can hold a copy",
                destination, strerror(errno));
    has_complained = true;
    return false;
}

/* A failure shows when the file is made. */
static void make_directories_for(const char *file)
{
    char *path = clf_format("%s", file);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    free(path);
}

/* By read and write, since files in /proc support nothing else. */
static bool copy_bytes(int from, int to)
{
    char *chunk = clf_resize(NULL, CHUNK_SIZE, 1);
    ssize_t got;
    for (off_t at = 0; (got = pread(from, chunk, CHUNK_SIZE, at)) > 0; at += got)
        if ((got = write(to, chunk, (size_t)got)) < 0)
            break;
    free(chunk);
    return got == 0;
}

/* Only its owner may read the copy, which may be of a private program or the kernel's addresses. */
bool clf_cache_copy(int fd, const char *destination)
{
    make_directories_for(destination);
    char *temporary = clf_format("%s.XXXXXX", destination);
    int copy = mkostemp(temporary, O_CLOEXEC);
    bool done = (copy >= 0 && copy_bytes(fd, copy) && rename(temporary, destination) == 0) ||
                complain(destination);
    if (copy >= 0)
        close(copy);
    if (copy >= 0 && !done)
        unlink(temporary);
    free(temporary);
    return done;
}

static bool add_copy(int fd, const char *path, const char *build_id, const char *kind, char *link)
{
    char *directory = clf_format("%s/%s", path + (*path == '/'), build_id);
    char *within = clf_format("%s/%s", directory, kind), *copy = clf_cache_path_of(within);
    char *target = clf_format("../../%s", directory);
    bool done = clf_cache_copy(fd, copy);
    if (done) {
        make_directories_for(link);
        unlink(link); /* it may dangle */
        done = symlink(target, link) == 0 || errno == EEXIST || complain(link);
    }
    free(target);
    free(copy);
    free(within);
    free(directory);
    return done;
}

bool clf_cache_keep(int fd, const char *path, const char *build_id, const char *kind)
{
    char *cached = clf_perf_cache_path(build_id, kind);
    struct stat ours, theirs;
    bool done;
    if (stat(cached, &theirs) == 0) {
        /* A stripped copy has the same build-id as the full one. */
        done =
            fstat(fd, &ours) != 0 || theirs.st_size >= ours.st_size || clf_cache_copy(fd, cached);
    } else {
        cached[strlen(cached) - strlen(kind) - 1] = '\0';
        done = add_copy(fd, path, build_id, kind, cached);
    }
    free(cached);
    return done;
}
