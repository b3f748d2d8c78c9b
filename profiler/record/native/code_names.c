#include "record/native/code_names.h"

#include "base/memory.h"
#include "symbols/replaced.h"
#include "symbols/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void release(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* A link is not followed: the recorded process could point one at a file that only we may read. */
static int open_by_name(const struct clf_code_names *names)
{
    char name[40];
    snprintf(name, sizeof name, "perf-%d.map", names->inner_pid);
    return openat(names->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static void hold_file(struct clf_code_names *names)
{
    if (names->file < 0)
        names->file = open_by_name(names);
}

static bool leads_to(int fd, const char *ending)
{
    char path[40], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(path, target, sizeof target), size = (ssize_t)strlen(ending);
    return length >= size && memcmp(target + length - size, ending, (size_t)size) == 0;
}

/* Our library and most JIT compilers keep the file open, so a deleted one is among the process's
 * descriptors. */
static int open_deleted(const struct clf_code_names *names)
{
    char path[40], ending[40];
    snprintf(path, sizeof path, "/proc/%d/fd", names->outer_pid);
    snprintf(ending, sizeof ending, "/perf-%d.map" CLF_DELETED, names->inner_pid);
    DIR *descriptors = opendir(path);
    int fd = -1;
    for (struct dirent *entry; fd < 0 && descriptors && (entry = readdir(descriptors));) {
        fd = openat(dirfd(descriptors), entry->d_name, O_PATH | O_CLOEXEC);
        if (fd >= 0 && !leads_to(fd, ending))
            release(&fd);
    }
    if (descriptors)
        closedir(descriptors);
    return fd;
}

void clf_code_names_open(struct clf_code_names *names, pid_t pid, struct clf_code_names *parent)
{
    if (names->inner_pid)
        return;
    pid_t inner = clf_status_number(pid, "NSpid");
    char path[40];
    snprintf(path, sizeof path, "/proc/%d/root/tmp", pid);
    names->inner_pid = inner > 0 ? inner : pid;
    names->outer_pid = pid;
    names->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (names->directory < 0) /* it has ended already */
        names->directory = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    names->file = open_by_name(names);
    if (parent)
        hold_file(parent);
    names->parents_file = parent ? fcntl(parent->file, F_DUPFD_CLOEXEC, 0) : -1;
}

void clf_code_names_hit(struct clf_code_names *names, uint64_t address, struct clf_writer *writer)
{
    if (names->seen.count >= CLF_CODE_ADDRESSES_MAX) {
        clf_code_names_keep(names, writer);
        clf_intern_deinit(&names->seen);
        names->seen = (struct clf_intern){0};
        names->unnamed_count = 0;
    }
    uint32_t known = names->seen.count;
    if (!names->inner_pid || clf_intern(&names->seen, &address, sizeof address) < known)
        return;
    hold_file(names);
    if (names->file < 0 && !names->has_searched) { /* once, since a server has many descriptors */
        names->has_searched = true;
        names->file = open_deleted(names);
    }
    names->unnamed = clf_grow(names->unnamed, names->unnamed_count, sizeof address);
    names->unnamed[names->unnamed_count++] = address;
    names->has_news = true;
}

static void look_up(const struct clf_code_names *names, int fd, struct clf_intern *strings,
                    struct clf_query *queries)
{
    if (fd < 0)
        return;
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct clf_cursor text;
    void *bytes = clf_text_load(path, &text);
    if (!bytes)
        return;
    while (text.end > text.at && text.end[-1] != '\n')
        text.end--; /* the last line may be half written */
    clf_perf_map_parse(text, strings, queries, names->unnamed_count);
    free(bytes);
}

/* Returns whether another file than the one that was held now has the name. */
static bool hold_newer_file(struct clf_code_names *names)
{
    int fd = open_by_name(names);
    struct stat held, named;
    if (fd < 0)
        return false;
    bool is_same =
        fstat(names->file, &held) == 0 && fstat(fd, &named) == 0 && held.st_ino == named.st_ino;
    release(&names->file);
    names->file = fd;
    return !is_same;
}

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void clf_code_names_keep(struct clf_code_names *names, struct clf_writer *writer)
{
    size_t count = names->unnamed_count;
    names->has_news = false;
    if (count == 0)
        return;
    qsort(names->unnamed, count, sizeof *names->unnamed, compare_addresses);
    struct clf_query *queries = clf_alloc(count, sizeof *queries);
    struct clf_intern strings = {0};
    for (size_t i = 0; i < count; i++)
        queries[i].address = names->unnamed[i];
    look_up(names, names->parents_file, &strings, queries);
    look_up(names, names->file, &strings, queries);
    if (hold_newer_file(names))
        look_up(names, names->file, &strings, queries);
    names->unnamed_count = 0;
    for (const struct clf_query *query = queries; query < queries + count; query++)
        if (query->name)
            clf_write_code_name(writer, &(struct clf_perf_code_name){names->outer_pid,
                                                                     query->address, query->name});
        else
            names->unnamed[names->unnamed_count++] = query->address;
    clf_intern_deinit(&strings);
    free(queries);
}

void clf_code_names_refresh(struct clf_code_names *names, struct clf_writer *writer)
{
    if (names->has_news)
        clf_code_names_keep(names, writer);
    else if (names->inner_pid)
        hold_newer_file(names);
}

void clf_code_names_close(struct clf_code_names *names, struct clf_writer *writer)
{
    clf_code_names_keep(names, writer);
    if (names->inner_pid) {
        release(&names->directory);
        release(&names->file);
        release(&names->parents_file);
    }
    clf_intern_deinit(&names->seen);
    free(names->unnamed);
    *names = (struct clf_code_names){0};
}
