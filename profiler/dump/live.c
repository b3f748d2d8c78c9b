/* Opens a live process, and reads what /proc says about it. */
#include "dump/live.h"

#include "base/maps_line.h"
#include "base/memory.h"
#include "symbols/object.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#else
#define HOST_MACHINE EM_X86_64
#endif

struct path {
    char text[96];
};

static struct path in_proc(pid_t pid, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

struct clf_thread_status clf_thread_status(pid_t tid)
{
    struct clf_thread_status status = {.state = 'X', .own_tid = (uint32_t)tid};
    struct path path = in_proc(tid, "status");
    FILE *file = fopen(path.text, "re");
    if (!file)
        return status;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        const char *last = strrchr(line, '\t');
        if (last && strncmp(line, "State:", 6) == 0)
            status.state = last[1];
        else if (last && strncmp(line, "TracerPid:", 10) == 0)
            status.tracer = (pid_t)strtol(last, NULL, 10);
        else if (last && strncmp(line, "NSpid:", 6) == 0)
            status.own_tid = (uint32_t)strtoul(last, NULL, 10);
    }
    free(line);
    fclose(file);
    return status;
}

size_t clf_list_threads(pid_t pid, pid_t **tids)
{
    size_t count = 0;
    struct path path = in_proc(pid, "task");
    DIR *directory = opendir(path.text);
    *tids = NULL;
    if (!directory)
        return 0;
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.')
            continue;
        *tids = clf_grow(*tids, count, sizeof **tids);
        (*tids)[count++] = (pid_t)strtol(entry->d_name, NULL, 10);
    }
    closedir(directory);
    return count;
}

bool clf_fail_to_reach(const struct clf_target *target, int number, struct clf_error *error)
{
    if (number != EPERM && number != EACCES)
        return clf_fail(error, "bad_input", "cannot read %s: %s", target->name, strerror(number));
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    int scope = file ? fgetc(file) : '0';
    if (file)
        fclose(file);
    return clf_fail(
        error, "no_permission", "no permission to trace %s: %s", target->name,
        scope == '3'   ? "kernel.yama.ptrace_scope is 3, which forbids it to all; use a core file, "
                         "or have the program call clf_dump"
        : scope == '2' ? "kernel.yama.ptrace_scope is 2, so it takes root or CAP_SYS_PTRACE"
        : scope == '1' ? "kernel.yama.ptrace_scope is 1, so it takes root or CAP_SYS_PTRACE, "
                         "unless the program allows it with prctl(PR_SET_PTRACER)"
                       : "run as its user or as root; a container needs --cap-add SYS_PTRACE");
}

/* The main thread may have exited, and /proc then shows no memory under its id. */
static bool choose_thread(struct clf_target *target, pid_t pid, struct clf_error *error)
{
    pid_t *tids;
    size_t count = clf_list_threads(pid, &tids);
    for (size_t i = 0; i < count && !target->pid; i++)
        if (!clf_thread_has_ended(clf_thread_status(tids[i])))
            target->pid = tids[i];
    free(tids);
    if (count == 0)
        return clf_fail(error, "bad_input", "there is no process %d", pid);
    return target->pid || clf_fail(error, "bad_input", "process %d has ended", pid);
}

/* A path by which the mapped file can be read. If it has been deleted, as when a deploy replaces
 * it, the kernel still offers it under /proc. */
static const char *readable_path(const struct clf_target *target, const char *path,
                                 const char *executable, const struct clf_maps_line *mapping)
{
    if (!mapping->is_deleted)
        return path;
    char name[64] = "exe";
    if (strcmp(path, executable) != 0)
        snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    struct path link = in_proc(target->pid, name);
    return access(link.text, R_OK) == 0 ? clf_profile_string(target->profile, link.text) : path;
}

static bool read_maps(struct clf_target *target, struct clf_error *error)
{
    char executable[PATH_MAX] = "", *line = NULL;
    struct path path = in_proc(target->pid, "exe");
    if (readlink(path.text, executable, sizeof executable - 1) < 0)
        *executable = '\0';
    path = in_proc(target->pid, "maps");
    FILE *file = fopen(path.text, "re");
    if (!file)
        return clf_fail_to_reach(target, errno, error);
    const char *listed = NULL, *readable = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        struct clf_maps_line mapping;
        line[strcspn(line, "\n")] = '\0';
        if (!clf__parse_maps_line(line, &mapping))
            continue;
        const char *name = mapping.name;
        if (*name != '/' && strcmp(name, CLF_VDSO) != 0)
            continue;
        if (!listed || strcmp(name, listed) != 0) {
            listed = clf_profile_string(target->profile, name);
            readable = readable_path(target, listed, executable, &mapping);
        }
        clf_target_add_region(target, mapping.start, mapping.end, mapping.offset, readable);
        if (strcmp(name, executable) == 0)
            target->executable = readable;
    }
    free(line);
    fclose(file);
    return true;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool clf_target_open_live(struct clf_target *target, pid_t pid, struct clf_error *error)
{
    char name[32], byte;
    snprintf(name, sizeof name, "process %d", pid);
    target->name = clf_profile_string(target->profile, name);
    target->machine = clf_machine_find(HOST_MACHINE);
    if (!choose_thread(target, pid, error))
        return false;
    /* Test for permission by reading address 0. The kernel checks permission before the address. */
    if (clf_target_read(target, 0, &byte, 1) == 0 && errno != EFAULT)
        return clf_fail_to_reach(target, errno, error);
    struct path root = in_proc(target->pid, "root"), mounts = in_proc(target->pid, "ns/mnt");
    if (!is_same_file(mounts.text, "/proc/self/ns/mnt"))
        target->sysroot = clf_profile_string(target->profile, root.text);
    return read_maps(target, error);
}
