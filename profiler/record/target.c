#include "record/target.h"

#include "base/memory.h"
#include "symbols/cfi.h"
#include "symbols/runtime.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD_SIZE 256      /* bytes that the kernel reads to find a script's #! line */
#define INTERPRETERS_MAX 5 /* the longest chain of interpreters that it follows */

char *clf_find_program(const char *name)
{
    const char *list = strchr(name, '/') ? "" : getenv("PATH");
    for (list = list ? list : "/usr/bin:/bin"; list;) {
        struct stat status;
        int length = (int)strcspn(list, ":");
        char *path = clf_format("%.*s%s%s", length, list, length ? "/" : "", name);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return path;
        free(path);
        list = list[length] ? list + length + 1 : NULL;
    }
    return NULL;
}

static char *loader_of(int fd, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum; i++) {
        char path[PATH_MAX] = "";
        if (pread(fd, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) ==
                sizeof segment &&
            segment.p_type == PT_INTERP &&
            pread(fd, path, sizeof path - 1, (off_t)segment.p_offset) > 0)
            return clf_format("%s", path);
    }
    return NULL;
}

/* Returns a script's interpreter or a program's loader, for the caller to free; or NULL. */
static char *interpreter_of(const char *path, bool *is_elf)
{
    union {
        char text[HEAD_SIZE + 1];
        Elf64_Ehdr elf;
    } head = {""};
    char *interpreter = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_read = fd >= 0 && read(fd, head.text, HEAD_SIZE) > 0;
    *is_elf = is_read && memcmp(head.text, ELFMAG, SELFMAG) == 0 &&
              head.elf.e_ident[EI_CLASS] == ELFCLASS64;
    if (*is_elf) {
        interpreter = loader_of(fd, &head.elf);
    } else if (strncmp(head.text, "#!", 2) == 0) {
        const char *start = head.text + 2 + strspn(head.text + 2, " \t");
        int length = (int)strcspn(start, " \t\n");
        interpreter = length > 0 ? clf_format("%.*s", length, start) : NULL;
    }
    if (fd >= 0)
        close(fd);
    return interpreter;
}

bool clf_examine_command(const char *name, bool *is_static, struct clf_error *error)
{
    char *path = clf_find_program(name);
    if (!path)
        return clf_fail(error, "command_failed", "cannot run %s: not found, or not executable",
                        name);
    bool is_elf = false, can_run = true;
    for (int depth = 0; path && can_run && !is_elf && depth < INTERPRETERS_MAX; depth++) {
        char *interpreter = interpreter_of(path, &is_elf);
        free(path);
        path = interpreter;
        if (path && access(path, X_OK) != 0)
            can_run = clf_fail(error, "command_failed", "cannot run %s: its interpreter %s: %s%s",
                               name, path, strerror(errno),
                               strchr(path, '\r') ? "; the script has DOS line endings" : "");
    }
    *is_static = is_elf && !path;
    free(path);
    return can_run;
}

bool clf_find_target(const struct clf_record_options *options, struct clf_error *error)
{
    for (size_t i = 0; i < options->pids.count; i++)
        if (kill(options->pids.items[i], 0) != 0 && errno == ESRCH)
            return clf_fail(error, "bad_input", "there is no process %d", options->pids.items[i]);
    bool is_static;
    return !options->command || clf_examine_command(options->command[0], &is_static, error);
}

static bool is_compiled_with_them(struct clf_object *object)
{
    return object->cfi && !clf_cfi_omits_frame_pointers(object);
}

/* Go always keeps frame pointers, and hardly uses libc. It moves between stacks, which only a walk
 * by frame pointers can follow. */
static bool is_go(struct clf_object *object)
{
    return clf_object_runtime(object) == CLF_RUNTIME_GO;
}

static bool holds_for(const char *path, bool (*test)(struct clf_object *object))
{
    const char *problem;
    struct clf_object *object = path ? clf_object_open(path, NULL, &problem) : NULL;
    bool holds = object && test(object);
    clf_object_close(object);
    return holds;
}

bool clf_target_keeps_frame_pointers(const char *name, pid_t pid)
{
    /* The program is assumed to use the same libc as this process. */
    Dl_info libc = {0};
    dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc);
    char *program = name ? clf_find_program(name) : clf_format("/proc/%d/exe", pid);
    bool keeps = holds_for(program, is_go) || (holds_for(libc.dli_fname, is_compiled_with_them) &&
                                               holds_for(program, is_compiled_with_them));
    free(program);
    return keeps;
}
