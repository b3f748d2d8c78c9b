#include "record/target.h"

#include "base/memory.h"
#include "record/process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEAD_SIZE 256      /* what the kernel reads of a script */
#define INTERPRETERS_MAX 5 /* and how deep it follows them */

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
