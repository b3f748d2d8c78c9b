#include "record/procfs.h"

#include "base/memory.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void clf_pids_add(struct clf_pids *pids, pid_t pid)
{
    pids->items = clf_grow(pids->items, pids->count, sizeof pid);
    pids->items[pids->count++] = pid;
}

bool clf_pids_has(const struct clf_pids *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

static struct clf_pids list_numbers(const char *directory)
{
    struct clf_pids pids = {0};
    DIR *listing = opendir(directory);
    if (!listing)
        return pids;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            clf_pids_add(&pids, pid);
    }
    closedir(listing);
    return pids;
}

struct clf_pids clf_list_processes(void)
{
    return list_numbers("/proc");
}

struct clf_pids clf_threads_of(pid_t pid)
{
    char directory[32];
    snprintf(directory, sizeof directory, "/proc/%d/task", pid);
    return list_numbers(directory);
}

/* Not every kernel has /proc/PID/task/TID/children, and that list may skip a child. */
void clf_add_descendants(struct clf_pids *pids)
{
    struct clf_pids all = clf_list_processes();
    pid_t *parents = clf_alloc(all.count, sizeof *parents), self = getpid();
    for (size_t i = 0; i < all.count; i++)
        parents[i] = all.items[i] == self ? -1 : clf_status_number(all.items[i], "PPid");
    for (size_t parent = 0; parent < pids->count; parent++)
        for (size_t i = 0; i < all.count; i++)
            if (parents[i] == pids->items[parent] && !clf_pids_has(pids, all.items[i]))
                clf_pids_add(pids, all.items[i]);
    free(parents);
    free(all.items);
}

pid_t clf_status_number(pid_t pid, const char *name)
{
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    pid_t number = -1;
    size_t capacity = 0, length = strlen(name);
    while (number < 0 && getline(&line, &capacity, file) > 0) {
        const char *last = strrchr(line, '\t');
        if (last && strncmp(line, name, length) == 0 && line[length] == ':')
            number = (pid_t)strtol(last, NULL, 10);
    }
    free(line);
    fclose(file);
    return number;
}

bool clf_read_line(char *line, size_t size, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    char *path = clf_vformat(path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    bool is_read = fgets(line, (int)size, file) != NULL;
    fclose(file);
    if (is_read)
        line[strcspn(line, "\n")] = '\0';
    return is_read;
}

long clf_kernel_setting(const char *name, long otherwise)
{
    char line[32];
    return clf_read_line(line, sizeof line, "/proc/sys/kernel/%s", name) ? strtol(line, NULL, 10)
                                                                         : otherwise;
}
