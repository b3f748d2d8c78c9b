/* System calls are made directly where libc's wrapper is a cancellation point, or where a
 * sanitizer's would object to the addresses that we try. */
#include "formats/tally/maps.h"

#include "base/elf_notes.h"
#include "base/maps_line.h"
#include "base/safe_read.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct listing {
    struct clf_maps_buffers *buffers;
    void (*visit)(const struct clf_code_mapping *mapping, void *context);
    void *context;
    int pipe[2];
    uintptr_t header, header_inode; /* the last mapping of a file's first page */
};

/* Copies memory that may be unmapped. It goes through a pipe, which cannot fault, because sandboxes
 * may forbid the process_vm_readv behind clf__read_own_memory. That is the fallback for when there
 * is no descriptor for a pipe. */
static bool copy(const struct listing *listing, uintptr_t address, void *to, size_t size)
{
    memset(to, 0, size);
    if (listing->pipe[0] < 0)
        return clf__read_own_memory(address, to, size) == size;
    long sent = syscall(SYS_write, listing->pipe[1], address, size);
    return sent > 0 && syscall(SYS_read, listing->pipe[0], to, sent) == (long)size;
}

static bool find_in_notes(const struct listing *listing, uintptr_t bias, const Elf64_Phdr *segment)
{
    struct clf_maps_buffers *buffers = listing->buffers;
    size_t size =
        segment->p_filesz < sizeof buffers->notes ? segment->p_filesz : sizeof buffers->notes;
    if (!copy(listing, bias + segment->p_vaddr, buffers->notes, size))
        return false;
    struct clf_notes notes = {.bytes = buffers->notes, .size = size, .alignment = segment->p_align};
    struct clf_note id;
    if (!clf__notes_find(&notes, ELF_NOTE_GNU, NT_GNU_BUILD_ID, &id) || id.size > CLF_BUILD_ID_MAX)
        return false;
    char *out = buffers->build_id;
    for (size_t i = 0; i < id.size; i++) {
        *out++ = "0123456789abcdef"[id.description[i] >> 4];
        *out++ = "0123456789abcdef"[id.description[i] & 15];
    }
    *out = '\0';
    return true;
}

/* Reads the build-id from memory, since the file may have been replaced. Returns "" for none. */
static const char *find_build_id(const struct listing *listing, uintptr_t base)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    uintptr_t bias = base;
    if (!copy(listing, base, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return "";
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (!copy(listing, base + header.e_phoff + i * sizeof segment, &segment, sizeof segment))
            break;
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            bias = base - segment.p_vaddr;
        if (segment.p_type == PT_NOTE && find_in_notes(listing, bias, &segment))
            return listing->buffers->build_id;
    }
    return "";
}

static void read_line(struct listing *listing, char *text)
{
    struct clf_maps_line line;
    if (!clf__parse_maps_line(text, &line))
        return;
    if (line.offset == 0 && *line.name) {
        listing->header = line.start;
        listing->header_inode = line.inode;
    }
    if (!line.is_executable)
        return;
    text[line.name + line.path_length - text] = '\0';
    struct clf_code_mapping mapping = {line.start, line.end, line.offset, .path = line.name,
                                       .build_id = ""};
    if (*line.name && line.inode == listing->header_inode) {
        mapping.header = listing->header;
        mapping.build_id = find_build_id(listing, listing->header);
    }
    listing->visit(&mapping, listing->context);
}

/* Returns whether the file had a line. */
static bool read_lines(struct listing *listing, const char *path)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), got;
    if (fd < 0)
        return false;
    /* The pipe is opened second, so that if only one descriptor is free the file gets it. */
    bool has_pipe = syscall(SYS_pipe2, listing->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
    char *text = listing->buffers->text;
    bool has_lines = false;
    for (size_t held = 0;
         (got = syscall(SYS_read, fd, text + held, sizeof listing->buffers->text - held)) > 0;) {
        char *line = text, *limit = text + held + got;
        for (char *end; (end = memchr(line, '\n', (size_t)(limit - line))); line = end + 1) {
            *end = '\0';
            read_line(listing, line);
            has_lines = true;
        }
        held = (size_t)(limit - line);
        memmove(text, line, held);
    }
    syscall(SYS_close, fd);
    for (size_t i = 0; has_pipe && i < 2; i++) {
        syscall(SYS_close, listing->pipe[i]);
        listing->pipe[i] = -1;
    }
    return has_lines;
}

bool clf__each_code_mapping(struct clf_maps_buffers *buffers,
                            void (*visit)(const struct clf_code_mapping *mapping, void *context),
                            void *context)
{
    struct listing listing = {buffers, visit, context, .pipe = {-1, -1}};
    /* /proc/self/maps is empty once the main thread has exited, but it is the only one of the two
     * that emulators translate. */
    return read_lines(&listing, "/proc/self/maps") ||
           read_lines(&listing, "/proc/thread-self/maps");
}

const char *clf__build_id_at(struct clf_maps_buffers *buffers, uintptr_t header)
{
    return find_build_id(&(struct listing){.buffers = buffers, .pipe = {-1, -1}}, header);
}
