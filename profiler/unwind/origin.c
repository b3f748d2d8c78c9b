/* Tells a program's own code from what the system and the toolchain supply. */
#include "unwind/site.h"

#include "base/memory.h"

#include <string.h>

enum {
    /* Past a branch-target instruction, which an entry point's `.cfi_undefined` may follow. */
    ENTRY_CFI_OFFSET = 4
};

static bool is_system_library(const char *path)
{
    static const char *const directories[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};
    if (strcmp(path, CLF_VDSO) == 0)
        return true;
    for (size_t i = 0; i < CLF_COUNT_OF(directories); i++)
        if (strncmp(path, directories[i], strlen(directories[i])) == 0)
            return strstr(strrchr(path, '/'), ".so") != NULL;
    return false;
}

void clf_classify_origin(struct clf_origin *origin)
{
    struct clf_object *object = origin->object;
    origin->system = is_system_library(origin->path);
    origin->c_library =
        origin->system && (strstr(origin->path, "/libc.so") || strstr(origin->path, "/ld-"));
    if (!object)
        return;
    origin->omits_frame_pointers = clf_cfi_omits_frame_pointers(object);
    origin->static_program = clf_cfi_row(object, object->entry + ENTRY_CFI_OFFSET).ends_stack &&
                             !clf_object_has_segment(object, PT_INTERP);
    origin->cfi_unindexed = object->cfi && !clf_object_has_segment(object, PT_GNU_EH_FRAME);
}

/* Whether one of a section's pointers lies from `low` to `high`; if so *pointer gets it. */
static bool has_pointer(const struct clf_object *object, const char *section_name, uint64_t low,
                        uint64_t high, uint64_t *pointer)
{
    GElf_Shdr header;
    Elf_Scn *section = clf_object_section(object, section_name, &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    for (size_t at = 0; data && data->d_buf && at + sizeof *pointer <= data->d_size;
         at += sizeof *pointer) {
        memcpy(pointer, (const char *)data->d_buf + at, sizeof *pointer);
        if (*pointer >= low && *pointer <= high)
            return true;
    }
    return false;
}

/* gcc's crtbegin.o puts four functions in a row into every object. They are recognised by the last
 * two, which .fini_array and .init_array point to: a destructor, and a constructor of one jump. */
bool clf_is_nameless_start_file(const struct clf_site *site)
{
    enum {
        BEFORE_DESTRUCTOR = 112,
        DESTRUCTOR_SIZE = 80,
        CONSTRUCTOR_SIZE = 16,
    };
    const struct clf_object *object = site->origin->object;
    uint64_t at = site->address, destructor, constructor;
    return has_pointer(object, ".fini_array", at - DESTRUCTOR_SIZE - CONSTRUCTOR_SIZE,
                       at + BEFORE_DESTRUCTOR, &destructor) &&
           has_pointer(object, ".init_array", destructor + 1, destructor + DESTRUCTOR_SIZE,
                       &constructor) &&
           at < constructor + CONSTRUCTOR_SIZE && !clf_cfi_row(object, destructor).present;
}
