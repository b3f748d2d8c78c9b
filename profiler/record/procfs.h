/* What /proc says about running processes. */
#ifndef CLF_RECORD_PROCFS_H
#define CLF_RECORD_PROCFS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A zeroed list is empty. Its owner frees `items`. */
struct clf_pids {
    pid_t *items;
    size_t count;
};

void clf_pids_add(struct clf_pids *pids, pid_t pid);
bool clf_pids_has(const struct clf_pids *pids, pid_t pid);

struct clf_pids clf_list_processes(void);
struct clf_pids clf_threads_of(pid_t pid);

/* Adds every descendant of the listed processes, after its parent. It leaves out this process. */
void clf_add_descendants(struct clf_pids *pids);

/* The last number on the line of /proc/PID/status that has this name, such as "PPid"; or -1. */
pid_t clf_status_number(pid_t pid, const char *name);

/* Reads a small file's first line, without its newline. */
bool clf_read_line(char *line, size_t size, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));

/* The sysctl kernel.NAME. */
long clf_kernel_setting(const char *name, long otherwise);

#endif
