/* An ELF file that is read for its symbols and DWARF. It need not hold any code. */
#ifndef CLF_SYMBOLS_ELF_FILE_H
#define CLF_SYMBOLS_ELF_FILE_H

#include "base/cursor.h"
#include "base/error.h"
#include "symbols/object.h"

#include <sys/stat.h>

struct clf_elf_file {
    char *path;
    int fd;
    struct stat as_opened;
    Elf *elf;
    Dwarf *dwarf;
    bool dwarf_tried;
    void **buffers; /* what we decompressed */
    size_t buffer_count;
};

/* Opens `path` if it is a regular file, or returns -1. A recording can name any path, and opening
 * a device or a FIFO has effects. */
int clf_open_regular(const char *path);

/* Both return NULL on failure. The second unpacks MiniDebugInfo, from .gnu_debugdata. */
struct clf_elf_file *clf_elf_file_open(const char *path);
struct clf_elf_file *clf_elf_file_open_embedded(Elf *outer);
void clf_elf_file_close(struct clf_elf_file *file);

/* Whether a file was written or replaced between two calls of stat. */
bool clf_file_differs(const struct stat *before, const struct stat *now);
/* Fails, for a caller that has found such a file. */
bool clf_refuse_changed_file(const char *path, struct clf_error *error);

/* Whether it has been written since it was opened. `file` may be NULL. */
bool clf_elf_file_has_changed(const struct clf_elf_file *file);

/* Whether .debug_`name` is there, with contents. `file` may be NULL. */
bool clf_elf_file_has(const struct clf_elf_file *file, const char *name);

/* Its DWARF, decompressed on first use; or NULL. */
Dwarf *clf_elf_file_dwarf(struct clf_elf_file *file);

/* The bytes of .debug_`name` once clf_elf_file_dwarf has run; none if it is absent. */
struct clf_cursor clf_elf_file_debug_section(const struct clf_elf_file *file, const char *name);

/* The bytes of a section, which may be NULL. */
struct clf_cursor clf_section_bytes(Elf_Scn *section);

/* Both return hex digits for the caller to free; or NULL if there are too few for a build-id. */
char *clf_build_id_hex(const void *bytes, size_t size);
char *clf_elf_build_id(Elf *elf);

#endif
