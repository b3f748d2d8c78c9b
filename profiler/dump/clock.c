/* Another process's monotonic clock, which a time namespace shifts from ours. */
#include "dump/live.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Identifies a namespace by its inode. Returns 0 if the kernel has no time namespaces. */
static ino_t namespace_of(pid_t pid, const char *name)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/ns/%s", pid, name);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static bool read_offset(pid_t pid, int64_t *offset)
{
    /* The file describes the namespace of its children, which need not be its own. */
    if (namespace_of(pid, "time") != namespace_of(pid, "time_for_children"))
        return false;
    char path[64], line[128], *at;
    snprintf(path, sizeof path, "/proc/%d/timens_offsets", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = fgets(line, sizeof line, file) && strncmp(line, "monotonic", 9) == 0;
    fclose(file);
    if (found) {
        *offset = strtoll(line + 9, &at, 10) * CLF_SECOND;
        *offset += strtoll(at, NULL, 10);
    }
    return found;
}

bool clf_process_now(pid_t pid, int64_t *now)
{
    int64_t ours = 0, theirs = 0;
    if (namespace_of(pid, "time") != namespace_of(getpid(), "time") &&
        !(read_offset(getpid(), &ours) && read_offset(pid, &theirs)))
        return false;
    *now = clf__now() - ours + theirs;
    return true;
}
