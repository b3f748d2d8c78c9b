#include "symbols/object.h"

#include "base/memory.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

const char clf_another_build[] = "it has been replaced by another build";

bool clf_elf_has_build_id(Elf *elf, const char *wanted)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size <= 0)
        return false;
    /* perf keeps at most 20 bytes, and older versions pad shorter ids with zeros. */
    for (ssize_t i = 0; wanted[0] && wanted[1]; i++, wanted += 2) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", i < size ? ((const uint8_t *)bytes)[i] : 0);
        if (memcmp(digits, wanted, 2) != 0)
            return false;
    }
    return true;
}

/* Our own vDSO is the recorded one if the kernel is the same, which the build-id tells. */
static const char *load_vdso(struct clf_object *object)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return "this kernel has no vDSO";
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    object->image = memcpy(clf_alloc(1, size), header, size);
    object->elf = elf_memory(object->image, size);
    return NULL;
}

static const char *load_file(struct clf_object *object, const char *path)
{
    /* A recording can name any path, and opening a device or a FIFO has effects. */
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? "it no longer exists" : "it cannot be reached";
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    object->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (object->fd < 0)
        return "it cannot be opened";
    object->elf = elf_begin(object->fd, ELF_C_READ_MMAP, NULL);
    return NULL;
}

static const char *identify(struct clf_object *object, const char *build_id)
{
    GElf_Ehdr header;
    if (!object->elf || !gelf_getehdr(object->elf, &header))
        return "it is not an ELF file";
    if (build_id && !clf_elf_has_build_id(object->elf, build_id))
        return clf_another_build;
    object->machine = clf_machine_find(header.e_machine);
    if (!object->machine)
        return "it is neither x86_64 nor aarch64 code";
    object->entry = header.e_entry;
    object->cfi = dwarf_getcfi_elf(object->elf);
    return NULL;
}

struct clf_object *clf_object_open_exactly(const char *path, const char *build_id,
                                           const char **problem)
{
    elf_version(EV_CURRENT);
    struct clf_object *object = clf_alloc(1, sizeof *object);
    object->fd = -1;
    *problem = strcmp(path, CLF_VDSO) == 0 ? load_vdso(object) : load_file(object, path);
    if (!*problem)
        *problem = identify(object, build_id);
    if (!*problem)
        return object;
    clf_object_close(object);
    return NULL;
}

char *clf_perf_cache_path(const char *build_id, const char *kind)
{
    const char *home = getenv("HOME");
    return clf_format("%s/.debug/.build-id/%.2s/%s/%s", home ? home : ".", build_id, build_id + 2,
                      kind);
}

struct clf_object *clf_object_open(const char *path, const char *build_id, const char **problem)
{
    struct clf_object *object = clf_object_open_exactly(path, build_id, problem);
    if (!object && build_id) {
        const char *ignored;
        char *cached = clf_perf_cache_path(build_id, strcmp(path, CLF_VDSO) == 0 ? "vdso" : "elf");
        object = clf_object_open_exactly(cached, build_id, &ignored);
        free(cached);
    }
    return object;
}

void clf_object_close(struct clf_object *object)
{
    if (!object)
        return;
    if (object->cfi)
        dwarf_cfi_end(object->cfi);
    dwarf_end(object->debug_info);
    elf_end(object->elf);
    if (object->fd >= 0)
        close(object->fd);
    free(object->image);
    free(object->functions);
    free(object->go_table);
    free(object);
}

bool clf_vdso_is_cached(const char *build_id)
{
    char *path = clf_perf_cache_path(build_id, "vdso");
    bool cached = access(path, R_OK) == 0;
    free(path);
    return cached;
}

bool clf_is_vdso_copy(const char *path)
{
    static const char prefix[] = "/tmp/perf-vdso.so-";
    return strncmp(path, prefix, strlen(prefix)) == 0;
}

bool clf_is_generated_code(const char *path)
{
    static const char prefix[] = "/tmp/perf-";
    return strncmp(path, prefix, strlen(prefix)) == 0 &&
           fnmatch("*.map", path + strlen(prefix), FNM_PATHNAME) == 0;
}

bool clf_object_locate(const struct clf_object *object, uint64_t offset, uint64_t *address,
                       struct clf_code *segment)
{
    size_t file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(object->elf, &file_size);
    GElf_Phdr load;
    for (int i = 0; file && gelf_getphdr(object->elf, i, &load); i++) {
        if (load.p_type != PT_LOAD || !(load.p_flags & PF_X) || offset < load.p_offset ||
            offset - load.p_offset >= load.p_filesz)
            continue;
        if (load.p_offset > file_size || load.p_filesz > file_size - load.p_offset)
            return false;
        *address = offset - load.p_offset + load.p_vaddr;
        *segment = (struct clf_code){file + load.p_offset, load.p_filesz, load.p_vaddr};
        return true;
    }
    return false;
}

bool clf_object_has_segment(const struct clf_object *object, uint32_t type)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(object->elf, i, &header); i++)
        if (header.p_type == type)
            return true;
    return false;
}

Elf_Scn *clf_object_section(const struct clf_object *object, const char *name, GElf_Shdr *header)
{
    return clf_elf_section(object->elf, name, header);
}

Elf_Scn *clf_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header))
            continue;
        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool clf_object_in_stubs(const struct clf_object *object, uint64_t address)
{
    static const char *const names[] = {".plt", ".plt.got", ".plt.sec", ".iplt", ".init", ".fini"};
    GElf_Shdr header;
    for (size_t i = 0; i < CLF_COUNT_OF(names); i++)
        if (clf_object_section(object, names[i], &header) &&
            address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

Dwarf *clf_dwarf_open(Elf *elf)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (dwarf) /* libdw's own handler exits with 1, which to check and diff is a verdict */
        dwarf_new_oom_handler(dwarf, clf_out_of_memory);
    return dwarf;
}

bool clf_object_in_assembly(struct clf_object *object, uint64_t address)
{
    if (!object->debug_info_read) {
        object->debug_info_read = true;
        object->debug_info = clf_dwarf_open(object->elf);
    }
    Dwarf_Die unit;
    return object->debug_info && dwarf_addrdie(object->debug_info, address, &unit) &&
           dwarf_srclang(&unit) ==
               DW_LANG_Mips_Assembler; /* assemblers write this for every machine */
}
