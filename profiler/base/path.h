/* File paths as text. They may come from another machine, so the file system is never asked. */
#ifndef CLF_BASE_PATH_H
#define CLF_BASE_PATH_H

#include <stdbool.h>
#include <stddef.h>

/* Removes ".", doubled slashes, and each ".." with the directory before it. For the caller to free.
 */
char *clf_path_clean(const char *path);

/* The last `parts` components of `path`, or all of it if it has no more. */
const char *clf_path_tail(const char *path, size_t parts);

/* How many components two paths have in common at their ends. */
size_t clf_path_common_parts(const char *a, const char *b);

/* Whether the path, which may be NULL, is that of a C or C++ source file and not of a header. */
bool clf_is_translation_unit(const char *path);

#endif
