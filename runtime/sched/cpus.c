/* How many CPUs this process may keep busy. */
#include "sched/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned affinity_cpus(void)
{
    cpu_set_t sets[8]; /* room for the 8,192 CPUs that a kernel may be built for */
    if (sched_getaffinity(0, sizeof sets, sets) != 0)
        return 1;
    return (unsigned)CPU_COUNT_S(sizeof sets, sets);
}

/* Reads up to two numbers. One that is absent, or is "max", reads as 0. */
static void read_numbers(const char *directory, const char *name, long long numbers[2])
{
    char *path, line[64] = "", *rest;
    if (asprintf(&path, "%s/%s", directory, name) >= 0) {
        FILE *file = fopen(path, "re");
        free(path);
        if (file && !fgets(line, sizeof line, file))
            line[0] = '\0';
        if (file)
            fclose(file);
    }
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static unsigned quota_cpus(const char *directory, bool unified)
{
    long long numbers[3];
    if (unified) {
        read_numbers(directory, "cpu.max", numbers);
    } else {
        read_numbers(directory, "cpu.cfs_quota_us", numbers);
        read_numbers(directory, "cpu.cfs_period_us", numbers + 1);
    }
    if (numbers[0] <= 0 || numbers[1] <= 0 || numbers[0] / numbers[1] >= UINT_MAX)
        return UINT_MAX;
    return (unsigned)((numbers[0] - 1) / numbers[1] + 1);
}

/* Lowers `cpus` to the quota of the cgroup and of each of its ancestors. In a container, the
 * mount's root may be the cgroup itself, and the longer paths then do not exist. */
static unsigned limit_by_cgroup(const char *root, const char *group, bool unified, unsigned cpus)
{
    char *directory;
    int length = asprintf(&directory, "%s/sys/fs/cgroup%s%s", root, unified ? "" : "/cpu", group);
    if (length < 0)
        return cpus;
    char *within_mount = directory + length - strlen(group);
    for (char *end = directory + length; end; end = strrchr(within_mount, '/')) {
        *end = '\0';
        unsigned quota = quota_cpus(directory, unified);
        cpus = quota < cpus ? quota : cpus;
    }
    free(directory);
    return cpus;
}

static bool lists_cpu_controller(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

unsigned clf__usable_cpus(const char *root)
{
    unsigned cpus = affinity_cpus();
    char *path, *line = NULL;
    if (asprintf(&path, "%s/proc/self/cgroup", root) < 0)
        return cpus;
    FILE *file = fopen(path, "re");
    free(path);
    /* Each line is "ID:CONTROLLERS:PATH", and version 2 lists no controllers. */
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        char *group = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group && !*controllers)
            cpus = limit_by_cgroup(root, group, true, cpus);
        else if (group && lists_cpu_controller(controllers))
            cpus = limit_by_cgroup(root, group, false, cpus);
    }
    free(line);
    if (file)
        fclose(file);
    return cpus;
}
