/* Finds the ELF objects in a process's memory: their code, their build-ids and our note. */
#include "dump/dump.h"

#include "base/elf_notes.h"
#include "base/memory.h"
#include "symbols/elf_file.h"
#include "symbols/module.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SEGMENTS_MAX = 64,
    NOTES_SIZE_MAX = 4096,
};

struct image {
    const struct clf_region *region; /* its first mapping */
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENTS_MAX];
    uint64_t bias;
    const char *build_id;
    uint64_t layout;
};

struct search {
    struct clf_dump *dump;
    uint64_t layout;
    bool layout_is_used;
    /* A file that the core needs and we cannot read; the executable if that is one. */
    const char *missing, *why_missing;
};

/* Returns false unless the region starts a loaded ELF object. A file that is merely mapped does not
 * have its segments where a loader would put them. */
static bool read_headers(struct clf_target *target, struct image *image)
{
    Elf64_Ehdr *header = &image->header;
    uint64_t start = image->region->start;
    if (clf_target_read(target, start, header, sizeof *header) != sizeof *header ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > SEGMENTS_MAX ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    size_t size = header->e_phnum * sizeof(Elf64_Phdr), loads = 0;
    if (clf_target_read(target, start + header->e_phoff, image->segments, size) != size)
        return false;
    for (const Elf64_Phdr *load = image->segments; load < image->segments + header->e_phnum;
         load++) {
        if (load->p_type != PT_LOAD || !load->p_filesz)
            continue;
        if (loads++ == 0)
            image->bias = start + load->p_offset - load->p_vaddr;
        uint64_t address = image->bias + load->p_vaddr;
        const struct clf_region *region = clf_target_region(target, address);
        /* Some programs move their code to anonymous huge pages. */
        if (region ? region->path != image->region->path ||
                         region->offset + (address - region->start) != load->p_offset
                   : !(load->p_flags & PF_X))
            return false;
    }
    return loads > 0;
}

static void read_notes(struct clf_dump *dump, struct image *image)
{
    for (const Elf64_Phdr *segment = image->segments;
         segment < image->segments + image->header.e_phnum; segment++) {
        if (segment->p_type != PT_NOTE)
            continue;
        unsigned char bytes[NOTES_SIZE_MAX];
        uint64_t address = image->bias + segment->p_vaddr;
        size_t size = segment->p_filesz < sizeof bytes ? segment->p_filesz : sizeof bytes;
        size = clf_target_read(&dump->target, address, bytes, size);
        struct clf_notes notes = {.bytes = bytes, .size = size, .alignment = segment->p_align};
        for (struct clf_note note; clf__notes_next(&notes, &note);) {
            if (note.type == NT_GNU_BUILD_ID && strcmp(note.owner, "GNU") == 0) {
                char *hex = clf_build_id_hex(note.description, note.size);
                image->build_id = clf_profile_string(&dump->profile, hex);
                free(hex);
            } else if (note.type == CLF_LAYOUT_NOTE_TYPE &&
                       strcmp(note.owner, CLF_LAYOUT_NOTE_OWNER) == 0) {
                struct clf_cursor distance = clf_cursor_over(note.description, note.size, 0);
                image->layout =
                    address + (uint64_t)(note.description - bytes) + clf_cursor_u64(&distance);
            }
        }
    }
}

/* A core leaves out memory that can be read from a mapped file, so this opens the file.
 * `has_header` is false if the core lacks even the ELF header. */
static void attach_file(struct search *search, const struct image *image, bool has_header)
{
    struct clf_target *target = &search->dump->target;
    const char *path = image->region->path;
    struct clf_module *module = clf_finder_module(search->dump->finder, path, image->build_id);
    const struct clf_object *object = clf_module_object(module);
    if (object && (!has_header || object->entry == image->header.e_entry)) {
        for (size_t i = 0; i < target->region_count; i++)
            if (target->regions[i].path == path)
                target->regions[i].fd = object->fd;
        if (!image->build_id && object->fd >= 0)
            clf_profile_warn(target->profile, "the core has no build-id by which to check %s",
                             path);
    } else if (path == target->executable || (image->layout && !search->missing)) {
        search->missing = path;
        search->why_missing = object ? clf_another_build : module->problem;
    }
}

/* A process may contain the library twice, and use only one copy. This prefers a copy that has a
 * runtime. */
static void offer_layout(struct search *search, const struct image *image)
{
    struct clf_census *census = &search->dump->census;
    uint64_t version, first = 0;
    if (clf__census_read_layout(census, image->layout, &version) == CLF_LAYOUT_GOOD)
        clf__census_read_number(census, CLF_ENTRY(census, runtimes), 8, &first);
    if (first && search->layout_is_used) {
        clf_profile_warn(&search->dump->profile,
                         "%s runs another copy of the library, whose fibers are not shown",
                         image->region->path);
    } else if (first || !search->layout) {
        search->layout = image->layout;
        search->layout_is_used = first;
    }
}

static void examine(struct search *search, const struct clf_region *region)
{
    struct clf_dump *dump = search->dump;
    struct image image = {.region = region};
    bool has_header = read_headers(&dump->target, &image);
    if (has_header)
        read_notes(dump, &image);
    if (!dump->target.pid && (has_header || !image.header.e_ident[0])) {
        attach_file(search, &image, has_header);
        if ((has_header = read_headers(&dump->target, &image)))
            read_notes(dump, &image);
    }
    if (!has_header)
        return;
    for (const Elf64_Phdr *load = image.segments; load < image.segments + image.header.e_phnum;
         load++) {
        uint64_t start = image.bias + load->p_vaddr;
        if (load->p_type == PT_LOAD && load->p_flags & PF_X)
            clf_space_map(&dump->space,
                          &(struct clf_mapping){start, start + load->p_memsz, load->p_offset,
                                                region->path, image.build_id, true});
    }
    if (image.layout)
        offer_layout(search, &image);
}

static bool fail_for_file(const struct search *search, struct clf_error *error)
{
    const struct clf_target *target = &search->dump->target;
    if (search->why_missing == clf_another_build)
        return clf_fail(error, "wrong_executable", "%s is not the build that %s came from",
                        search->missing, target->name);
    return clf_fail(error, "no_executable", "%s needs %s, but %s%s", target->name, search->missing,
                    search->why_missing ? search->why_missing : "it cannot be read",
                    search->missing == target->executable ? "; name the program after the core"
                                                          : "");
}

bool clf_dump_find_objects(struct clf_dump *dump, struct clf_error *error)
{
    const struct clf_target *target = &dump->target;
    struct search search = {.dump = dump};
    for (size_t i = 0; i < target->region_count; i++)
        if (target->regions[i].offset == 0)
            examine(&search, &target->regions[i]);
    if (search.missing)
        return fail_for_file(&search, error);
    if (!search.layout)
        return clf_fail(error, "no_fibers",
                        "%s is not %s program with clearfiber's scheduler in it", target->name,
                        target->pid ? "a" : "from a");

    uint64_t version;
    enum clf_layout_verdict verdict =
        clf__census_read_layout(&dump->census, search.layout, &version);
    if (verdict == CLF_LAYOUT_UNKNOWN_VERSION)
        return clf_fail(error, "unknown_layout",
                        "the library in %s has layout version %" PRIu64
                        ", and this command knows only %d; use the clearfiber that came with it",
                        target->name, version, CLF_LAYOUT_VERSION);
    if (verdict == CLF_LAYOUT_INCOMPLETE)
        return clf_fail(error, "unknown_layout", "the library in %s is too old to be dumped",
                        target->name);
    if (verdict == CLF_LAYOUT_GOOD &&
        clf_target_read(&dump->target, CLF_ENTRY(&dump->census, root_addresses), dump->roots,
                        sizeof dump->roots) == sizeof dump->roots)
        return true;
    return clf_fail(error, "bad_input", "the library's layout table in %s is missing or damaged",
                    target->name);
}
