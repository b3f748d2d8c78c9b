#include "record/fix_stacks.h"

#include "base/memory.h"
#include "base/say.h"
#include "record/preload.h"
#include "record/target.h"
#include "symbols/contexts.h"
#include "symbols/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SONAME "libclearfiber-context.so.1"

static char *quote_for_shell(const char *text, size_t length)
{
    size_t plain = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789/._+-");
    if (plain >= length)
        return clf_format("%.*s", (int)length, text);
    char *quoted = clf_alloc(length + 1, sizeof "'\\''"), *end = stpcpy(quoted, "'");
    for (size_t i = 0; i < length; i++)
        end = text[i] == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, &text[i], 1);
    stpcpy(end, "'");
    return quoted;
}

char *clf_context_link_options(bool is_fully_static)
{
    char *library = clf_find_own_library(SONAME);
    if (!library)
        return clf_format("-lclearfiber-context");
    char *directory = quote_for_shell(library, (size_t)(strrchr(library, '/') - library));
    char *options =
        is_fully_static
            ? clf_format("-L%s -lclearfiber-context -Wl,--eh-frame-hdr", directory)
            : clf_format("-L%s -Wl,-rpath,%s -lclearfiber-context", directory, directory);
    free(directory);
    free(library);
    return options;
}

/* Returns the privilege for which the loader would ignore LD_PRELOAD, or NULL. */
static const char *find_privilege(const char *path)
{
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
        return NULL;
    if (file.st_mode & S_ISUID && file.st_uid != getuid())
        return "is set-user-ID (setuid)";
    if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid())
        return "is set-group-ID (setgid)";
    return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0
               ? "has file capabilities"
               : NULL;
}

static bool refuse(const char *what, const char *why, bool is_fully_static, struct clf_error *error)
{
    char *options = clf_context_link_options(is_fully_static);
    clf_fail(error, "cannot_preload",
             "--fix-stacks cannot preload into %s, which %s. Link it with `%s` ahead of Boost's "
             "libraries, and leave out --fix-stacks",
             what, why, options);
    free(options);
    return false;
}

static bool refuse_running(const char *library, struct clf_error *error)
{
    char *options = clf_context_link_options(false);
    char *quoted = quote_for_shell(library, strlen(library));
    clf_fail(error, "cannot_preload",
             "--fix-stacks cannot preload into a process that is already running. Give its command "
             "after --, or start it with LD_PRELOAD=%s, or link it with `%s` ahead of Boost's "
             "libraries",
             quoted, options);
    free(quoted);
    free(options);
    return false;
}

static bool can_preload(const char *name, struct clf_error *error)
{
    bool is_static = false;
    if (!clf_examine_command(name, &is_static, error))
        return false;
    char *path = clf_find_program(name);
    const char *problem, *privilege = path ? find_privilege(path) : NULL;
    struct clf_object *program = path && !privilege ? clf_object_open(path, NULL, &problem) : NULL;
    bool has_ours = program && clf_elf_symbol_value(program->elf, "clf_context_start");
    bool has_boost = program && clf_object_holds_fcontext(program);
    clf_object_close(program);
    free(path);

    if (privilege)
        return refuse(name, privilege, false, error);
    if (is_static && !has_ours)
        return refuse(name, "is linked statically", true, error);
    if (has_boost) { /* its ucontexts, and the programs that it starts, are still mended */
        char *options = clf_context_link_options(is_static);
        clf_say("Boost.Context is linked statically into %s, so --fix-stacks cannot replace it. "
                "Link it with `%s` ahead of Boost's libraries",
                name, options);
        free(options);
    }
    return true;
}

bool clf_fix_stacks(char *const *command, struct clf_error *error)
{
    char *library = clf_find_own_library(SONAME);
    bool is_ready;
    if (!library)
        is_ready =
            clf_fail(error, "cannot_preload",
                     "--fix-stacks needs " SONAME ", which is not installed with this command");
    else if (!command)
        is_ready = refuse_running(library, error);
    else if (strchr(library, ':'))
        is_ready = clf_fail(error, "cannot_preload",
                            "--fix-stacks cannot preload %s: the loader takes no path with a colon",
                            library);
    else
        is_ready = can_preload(command[0], error);
    if (is_ready && library)
        clf_preload(library);
    free(library);
    return is_ready;
}
