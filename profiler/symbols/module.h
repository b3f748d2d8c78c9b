/* A recorded object, and the search for the files that describe it. docs/symbols.md gives the
 * order. Nothing is looked for until it is wanted, and nothing twice. */
#ifndef CLF_SYMBOLS_MODULE_H
#define CLF_SYMBOLS_MODULE_H

#include "symbols/elf_file.h"
#include "symbols/finder.h"
#include "symbols/table.h"

struct clf_module {
    const struct clf_search *search;
    struct clf_profile *profile;
    const char *path, *build_id; /* as recorded; the second may be NULL */

    bool object_sought, debug_sought, table_read;
    struct clf_object *object;
    struct clf_elf_file *own; /* the same file, opened for symbols; NULL for this kernel's vDSO */
    struct clf_elf_file *debug, *shared, *embedded; /* separate, dwz and MiniDebugInfo */
    struct clf_table table;
    enum clf_runtime jit_compiler; /* no JIT, until clf_finder_jit_compiler has looked */

    const char *problem; /* why there is no object */
    char *looked_in;     /* the paths tried, one a line; or NULL */
};

/* Each of these three may return NULL. */
struct clf_object *clf_module_object(struct clf_module *module);
/* The file that has .debug_`section`: the object's own, or its separate debug file. */
struct clf_elf_file *clf_module_file_with(struct clf_module *module, const char *section);
/* The file with its .debug_info, opened, and joined to its dwz file. Call it once. */
struct clf_elf_file *clf_module_dwarf(struct clf_module *module);

struct clf_table *clf_module_table(struct clf_module *module);

/* Adds a path that was tried to `looked_in`. */
void clf_module_note_path(struct clf_module *module, const char *path);

void clf_module_deinit(struct clf_module *module);

/* The finder's module for a frame's strings. */
struct clf_module *clf_finder_module(struct clf_finder *finder, const char *path,
                                     const char *build_id);
struct clf_profile *clf_finder_profile(const struct clf_finder *finder);

/* Warns of each file that was written while the finder had it mapped. */
void clf_finder_warn_of_changes(struct clf_finder *finder);

/* Whether the recording names this machine's kernel release and architecture. */
bool clf_recorded_on_this_release(const struct clf_profile *profile);

#endif
