/* An ELF object that a recording refers to. Addresses here are the object's own virtual ones. */
#ifndef CLF_SYMBOLS_OBJECT_H
#define CLF_SYMBOLS_OBJECT_H

#include "profile/runtime.h"
#include "symbols/machine.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#define CLF_VDSO "[vdso]"

struct clf_range {
    uint64_t start, end;
};

struct clf_object {
    const struct clf_machine *machine;
    Elf *elf;
    Dwarf_CFI *cfi; /* .eh_frame, or NULL */
    uint64_t entry;

    int fd;
    void *image; /* the vDSO's bytes, which have no file */

    /* Read on first use. */
    bool debug_info_read, functions_read, go_table_sought, runtime_read;
    enum clf_runtime runtime;
    Dwarf *debug_info;
    struct clf_range *functions;
    size_t function_count;
    struct clf_go_table *go_table;
};

/* Opens the build that was recorded: `path`, or failing that the copy in perf's build-id cache.
 * `build_id` may be NULL. On failure returns NULL and points `problem` at the reason. */
struct clf_object *clf_object_open(const char *path, const char *build_id, const char **problem);
void clf_object_close(struct clf_object *object);

/* The same without the cache. `problem` is clf_another_build if the build-id differs. */
struct clf_object *clf_object_open_exactly(const char *path, const char *build_id,
                                           const char **problem);
extern const char clf_another_build[];

/* Returns NULL if there is no DWARF that can be read. */
Dwarf *clf_dwarf_open(Elf *elf);

bool clf_elf_has_build_id(Elf *elf, const char *wanted);

/* Where perf's build-id cache keeps a file of this kind, such as "elf"; for the caller to free. */
char *clf_perf_cache_path(const char *build_id, const char *kind);

/* Whether perf's build-id cache holds the vDSO with this build-id. */
bool clf_vdso_is_cached(const char *build_id);

/* Whether it is the temporary file by which newer perfs show the vDSO. */
bool clf_is_vdso_copy(const char *path);

/* Whether `path` stands for code made at run time. perf names anonymous executable memory after the
 * file that would hold its symbols, /tmp/perf-PID.map. */
bool clf_is_generated_code(const char *path);

/* Translates a file offset that lies in an executable segment, and gives that segment. */
bool clf_object_locate(const struct clf_object *object, uint64_t offset, uint64_t *address,
                       struct clf_code *segment);

/* Whether the object has a program header of this type, such as PT_INTERP. */
bool clf_object_has_segment(const struct clf_object *object, uint32_t type);

/* Whether the address is in code that the linker generates or pieces together. */
bool clf_object_in_stubs(const struct clf_object *object, uint64_t address);

/* Whether the object's own debug info says that the address came from an assembly file. */
bool clf_object_in_assembly(struct clf_object *object, uint64_t address);

/* Finds a section by name, or returns NULL. */
Elf_Scn *clf_object_section(const struct clf_object *object, const char *name, GElf_Shdr *header);
Elf_Scn *clf_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

#endif
