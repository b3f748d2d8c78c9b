#include "base/path.h"

#include "base/memory.h"

#include <string.h>

char *clf_path_clean(const char *path)
{
    char *clean = clf_alloc(strlen(path) + 2, 1), *start = clean, *end;
    if (*path == '/')
        *start++ = '/';
    end = start;
    size_t removable = 0;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        bool is_parent = length == 2 && path[0] == '.' && path[1] == '.';
        if (is_parent && removable > 0) {
            removable--;
            for (end--; end > start && end[-1] != '/';)
                end--;
        } else if (length != 1 || *path != '.') {
            removable += !is_parent;
            end = mempcpy(end, path, length);
            *end++ = '/';
        }
    }
    *(end > start ? end - 1 : end) = '\0';
    return clean;
}

const char *clf_path_tail(const char *path, size_t parts)
{
    const char *at = path + strlen(path);
    while (parts > 0 && at > path && (at[-1] != '/' || --parts > 0))
        at--;
    return at;
}

size_t clf_path_common_parts(const char *a, const char *b)
{
    size_t parts = 0;
    for (size_t i = strlen(a), j = strlen(b); i > 0 && j > 0 && a[--i] == b[--j];)
        parts += a[i] != '/' && (i == 0 || a[i - 1] == '/') && (j == 0 || b[j - 1] == '/');
    return parts;
}

bool clf_is_translation_unit(const char *path)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && (strcmp(dot, ".c") == 0 || strcmp(dot, ".cc") == 0 || strcmp(dot, ".cpp") == 0 ||
                   strcmp(dot, ".cxx") == 0);
}
