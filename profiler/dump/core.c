/* Reads a core file, the kernel's or gcore's, of either architecture. */
#include "dump/target.h"

#include "base/elf_notes.h"
#include "base/memory.h"
#include "symbols/elf_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* In struct elf_prstatus, on both architectures. */
    STATUS_TID = 32,
    STATUS_REGISTERS = 112,
    NOTES_SIZE_MAX = 1 << 30,
};

struct reading {
    struct clf_target *target;
    uint64_t size, full_size;
    uint64_t entry, vdso;
};

static int compare_to_segment(const void *key, const void *item)
{
    const struct clf_segment *segment = item;
    uint64_t address = *(const uint64_t *)key;
    return address < segment->start ? -1 : address >= segment->end;
}

static const struct clf_segment *segment_at(const struct clf_target *target, uint64_t address)
{
    return target->segment_count ? bsearch(&address, target->segments, target->segment_count,
                                           sizeof *target->segments, compare_to_segment)
                                 : NULL;
}

static size_t read_file(int fd, uint64_t offset, void *buffer, size_t size, uint64_t limit)
{
    ssize_t got = pread(fd, buffer, size < limit ? size : limit, (off_t)offset);
    return got > 0 ? (size_t)got : 0;
}

size_t clf_core_read(const struct clf_target *target, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    for (size_t got = 1; done < size && got; done += got, address += got) {
        const struct clf_segment *segment = segment_at(target, address);
        const struct clf_region *region = segment ? NULL : clf_target_region(target, address);
        char *into = (char *)buffer + done;
        if (segment)
            got = read_file(target->core, segment->offset + (address - segment->start), into,
                            size - done, segment->end - address);
        else if (region && region->fd >= 0)
            got = read_file(region->fd, region->offset + (address - region->start), into,
                            size - done, region->end - address);
        else
            got = 0;
    }
    return done;
}

static void read_files(struct clf_target *target, struct clf_cursor note)
{
    uint64_t count = clf_cursor_u64(&note), page_size = clf_cursor_u64(&note);
    struct clf_cursor ranges = note;
    clf_cursor_array(&note, count, 3 * sizeof(uint64_t));
    for (uint64_t i = 0; i < count && !note.failed; i++) {
        uint64_t start = clf_cursor_u64(&ranges), end = clf_cursor_u64(&ranges);
        uint64_t offset = clf_cursor_u64(&ranges) * page_size;
        const char *path = clf_cursor_string(&note);
        if (*path && start < end)
            clf_target_add_region(target, start, end, offset, path);
    }
}

static void read_note(struct reading *reading, struct clf_note note)
{
    struct clf_target *target = reading->target;
    struct clf_cursor description = clf_cursor_over(note.description, note.size, 0);
    struct clf_cursor *bytes = &description;
    if (strcmp(note.owner, "LINUX") == 0 && note.type == NT_ARM_TLS && target->thread_count)
        target->threads[target->thread_count - 1].thread_pointer = clf_cursor_u64(bytes);
    if (strcmp(note.owner, "LINUX") == 0 && note.type == NT_ARM_SVE)
        clf_target_read_sve(target, *bytes);
    if (strcmp(note.owner, "CORE") != 0)
        return;
    if (note.type == NT_PRSTATUS) {
        clf_cursor_bytes(bytes, STATUS_TID);
        uint32_t tid = clf_cursor_u32(bytes);
        if (clf_cursor_bytes(bytes, STATUS_REGISTERS - STATUS_TID - sizeof tid))
            clf_target_add_thread(target, tid, *bytes);
    } else if (note.type == NT_FILE) {
        read_files(target, *bytes);
    }
    while (note.type == NT_AUXV && !bytes->failed) {
        uint64_t type = clf_cursor_u64(bytes), value = clf_cursor_u64(bytes);
        if (type == AT_ENTRY)
            reading->entry = value;
        else if (type == AT_SYSINFO_EHDR)
            reading->vdso = value;
    }
}

static void read_notes(struct reading *reading, const Elf64_Phdr *header)
{
    size_t size = header->p_filesz < reading->size ? header->p_filesz : reading->size;
    size = size < NOTES_SIZE_MAX ? size : NOTES_SIZE_MAX;
    void *bytes = clf_alloc(1, size + 1);
    size = read_file(reading->target->core, header->p_offset, bytes, size, size);
    struct clf_notes notes = {.bytes = bytes, .size = size, .alignment = 4};
    for (struct clf_note note; clf__notes_next(&notes, &note);)
        read_note(reading, note);
    free(bytes);
}

static void expect_bytes(struct reading *reading, uint64_t offset, uint64_t size)
{
    if (size && offset + size > reading->full_size)
        reading->full_size = offset + size;
}

/* Reads the program headers directly. libelf refuses a table that is cut short, and we want to
 * report how much is missing. */
static void read_segments(struct reading *reading, const Elf64_Ehdr *header)
{
    struct clf_target *target = reading->target;
    uint64_t count = header->e_phnum;
    if (count == PN_XNUM) { /* the real count comes last in the file */
        Elf64_Shdr first = {.sh_info = PN_XNUM};
        read_file(target->core, header->e_shoff, &first, sizeof first, sizeof first);
        expect_bytes(reading, header->e_shoff, sizeof first);
        count = first.sh_info;
    }
    expect_bytes(reading, header->e_phoff, count * sizeof(Elf64_Phdr));
    bool has_notes = false;
    Elf64_Phdr segment;
    for (uint64_t i = 0;
         i < count && read_file(target->core, header->e_phoff + i * sizeof segment, &segment,
                                sizeof segment, sizeof segment) == sizeof segment;
         i++) {
        if (segment.p_type == PT_NOTE && !has_notes) {
            has_notes = true;
            read_notes(reading, &segment);
        } else if (segment.p_type == PT_LOAD && segment.p_filesz) {
            target->segments =
                clf_grow(target->segments, target->segment_count, sizeof *target->segments);
            target->segments[target->segment_count++] = (struct clf_segment){
                segment.p_vaddr, segment.p_vaddr + segment.p_filesz, segment.p_offset};
        } else {
            continue;
        }
        expect_bytes(reading, segment.p_offset, segment.p_filesz);
    }
}

/* Compares regions or segments, which both begin with their start address. */
static int compare_starts(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void arrange(const struct reading *reading, const char *executable)
{
    struct clf_target *target = reading->target;
    if (target->segment_count)
        qsort(target->segments, target->segment_count, sizeof *target->segments, compare_starts);
    const struct clf_segment *vdso = segment_at(target, reading->vdso);
    if (vdso)
        clf_target_add_region(target, reading->vdso, vdso->end, 0, CLF_VDSO);
    qsort(target->regions, target->region_count, sizeof *target->regions, compare_starts);

    const struct clf_region *program = clf_target_region(target, reading->entry);
    const char *recorded = program ? program->path : NULL;
    target->executable = executable ? clf_profile_string(target->profile, executable) : recorded;
    for (size_t i = 0; i < target->region_count; i++)
        if (target->regions[i].path == recorded)
            target->regions[i].path = target->executable;
}

bool clf_target_open_core(struct clf_target *target, const char *path, const char *executable,
                          struct clf_error *error)
{
    struct stat status;
    target->name = path;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return clf_fail(error, "bad_input", "%s is not a regular file", path);
    if ((target->core = clf_open_regular(path)) < 0 || fstat(target->core, &status) != 0)
        return clf_fail(error, "bad_input", "cannot read %s: %s", path, strerror(errno));
    Elf64_Ehdr header = {0};
    size_t got = read_file(target->core, 0, &header, sizeof header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return clf_fail(error, "bad_input", "%s is not a core file%s", path,
                        got ? "; if it is compressed, unpack it first" : ": it is empty");
    if (got < sizeof header)
        return clf_fail(error, "cut_core", "%s is cut short, within its header", path);
    if (header.e_type != ET_CORE)
        return clf_fail(error, "bad_input", "%s is not a core file; the core comes first", path);
    target->machine = clf_machine_find(header.e_machine);
    if (!target->machine || header.e_ident[EI_CLASS] != ELFCLASS64)
        return clf_fail(error, "bad_input", "%s is not from an x86_64 or aarch64 program", path);

    struct reading reading = {.target = target, .size = (uint64_t)status.st_size};
    read_segments(&reading, &header);
    if (reading.full_size > reading.size) {
        char *cut = clf_format("the core is cut short, at %" PRIu64 " of %" PRIu64
                               " bytes (see `ulimit -c` and the free disk space)",
                               reading.size, reading.full_size);
        target->cut = clf_profile_string(target->profile, cut);
        free(cut);
    }
    if (!target->region_count)
        return clf_fail(error, "bad_input",
                        "%s does not list the process's files; with very many, raise "
                        "kernel.core_file_note_size_limit",
                        path);
    arrange(&reading, executable);
    return true;
}
