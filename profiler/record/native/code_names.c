#include "record/native/code_names.h"

#include "base/memory.h"
#include "symbols/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void clf_code_names_open(struct clf_code_names *names, pid_t pid,
                         const struct clf_code_names *parent)
{
    if (names->inner_pid)
        return;
    pid_t inner = clf_status_number(pid, "NSpid");
    char path[40];
    snprintf(path, sizeof path, "/proc/%d/root/tmp", pid);
    names->inner_pid = inner > 0 ? inner : pid;
    names->outer_pid = pid;
    names->donor = parent ? parent->inner_pid : 0;
    names->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (names->directory < 0) /* it has ended already */
        names->directory = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void clf_code_names_hit(struct clf_code_names *names, uint64_t address)
{
    uint32_t known = names->seen.count;
    if (clf_intern(&names->seen, &address, sizeof address) < known)
        return;
    names->unnamed = clf_grow(names->unnamed, names->unnamed_count, sizeof address);
    names->unnamed[names->unnamed_count++] = address;
    names->has_news = true;
}

/* A link is not followed: the recorded process could point one at a file that only we may read. */
static void look_up(const struct clf_code_names *names, pid_t inner_pid, struct clf_intern *strings,
                    struct clf_query *queries)
{
    char path[40];
    snprintf(path, sizeof path, "perf-%d.map", inner_pid);
    int fd = openat(names->directory, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct clf_cursor text;
    void *bytes = clf_text_load(path, &text);
    close(fd);
    if (!bytes)
        return;
    while (text.end > text.at && text.end[-1] != '\n')
        text.end--; /* the last line may be half written */
    clf_perf_map_parse(text, strings, queries, names->unnamed_count);
    free(bytes);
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
    if (count == 0 || !names->inner_pid)
        return;
    qsort(names->unnamed, count, sizeof *names->unnamed, compare_addresses);
    struct clf_query *queries = clf_alloc(count, sizeof *queries);
    struct clf_intern strings = {0};
    for (size_t i = 0; i < count; i++)
        queries[i].address = names->unnamed[i];
    if (names->donor)
        look_up(names, names->donor, &strings, queries);
    look_up(names, names->inner_pid, &strings, queries);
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

void clf_code_names_close(struct clf_code_names *names, struct clf_writer *writer)
{
    clf_code_names_keep(names, writer);
    if (names->inner_pid && names->directory >= 0)
        close(names->directory);
    clf_intern_deinit(&names->seen);
    free(names->unnamed);
    *names = (struct clf_code_names){0};
}
