#include "stack/trace.h"

#include "base/message.h"
#include "base/own_call.h"
#include "root.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

enum {
    INNERMOST_FRAMES = 20,
    OUTERMOST_FRAMES = 12,
};

struct search {
    uintptr_t pc, bias;
    const char *path;
};

static int find_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->pc - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            search->bias = object->dlpi_addr;
            search->path = object->dlpi_name;
            return 1;
        }
    }
    return 0;
}

static bool fits(uint64_t offset, uint64_t length, size_t size)
{
    return offset <= size && length <= size - offset;
}

static void name_from_file(const char *file, size_t size, struct clf_code_place *place)
{
    const Elf64_Ehdr *header = (const void *)file;
    if (size < sizeof *header || memcmp(file, ELFMAG, SELFMAG) != 0 ||
        !fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size))
        return;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) ||
            table->sh_link >= header->e_shnum || !fits(table->sh_offset, table->sh_size, size))
            continue;
        const Elf64_Shdr *names = &sections[table->sh_link];
        const Elf64_Sym *symbol = (const void *)(file + table->sh_offset);
        for (size_t left = table->sh_size / sizeof *symbol; left > 0; left--, symbol++) {
            if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
                place->address - symbol->st_value >= symbol->st_size ||
                symbol->st_name >= names->sh_size || !fits(names->sh_offset, names->sh_size, size))
                continue;
            size_t room = names->sh_size - symbol->st_name;
            snprintf(place->function, sizeof place->function, "%.*s",
                     (int)(room < sizeof place->function ? room : sizeof place->function - 1),
                     file + names->sh_offset + symbol->st_name);
            return;
        }
    }
}

void clf__trace_locate(uintptr_t pc, struct clf_code_place *place)
{
    struct search search = {.pc = pc};
    dl_iterate_phdr(find_object, &search);
    *place = (struct clf_code_place){.address = pc - search.bias};
    if (!search.path)
        return;
    const char *path = *search.path ? search.path : "/proc/self/exe";
    /* /proc/self/exe is gone once the main thread has exited, but it is the only one of the two
     * that emulators translate. */
    if (!*search.path && access(path, F_OK) != 0)
        path = "/proc/thread-self/exe";
    if (*search.path || readlink(path, place->object, sizeof place->object - 1) < 0)
        snprintf(place->object, sizeof place->object, "%s", path);

    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0) {
        size_t size = (size_t)status.st_size;
        void *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (file != MAP_FAILED) {
            name_from_file(file, size, place);
            munmap(file, size);
        }
    }
    CLF_OWN_CALL(close(fd));
}

/* A runaway recursion has thousands of frames, so only the two ends of the stack are kept. */
struct ends {
    uintptr_t first_pc;
    size_t count;
    uintptr_t innermost[INNERMOST_FRAMES], outermost[OUTERMOST_FRAMES];
};

static uintptr_t *frame_slot(struct ends *ends, size_t number)
{
    return number < INNERMOST_FRAMES ? &ends->innermost[number]
                                     : &ends->outermost[number % OUTERMOST_FRAMES];
}

static _Unwind_Reason_Code keep_frame(struct _Unwind_Context *context, void *argument)
{
    struct ends *ends = argument;
    int is_exact;
    uintptr_t pc = _Unwind_GetIPInfo(context, &is_exact);
    if (pc && (ends->count > 0 || pc == ends->first_pc))
        *frame_slot(ends, ends->count++) = is_exact ? pc : pc - 1;
    /* Stop before any label's frame. */
    return clf__is_root_address(pc) ? _URC_END_OF_STACK : _URC_NO_REASON;
}

void clf__trace_print_from(uintptr_t pc)
{
    struct ends ends = {.first_pc = pc, .innermost = {pc}};
    _Unwind_Backtrace(keep_frame, &ends);
    size_t count = ends.count ? ends.count : 1;
    for (size_t i = 0; i < count; i++) {
        if (i == INNERMOST_FRAMES && count > i + OUTERMOST_FRAMES) {
            clf__print("    ... %zu more frames", count - i - OUTERMOST_FRAMES);
            i = count - OUTERMOST_FRAMES;
        }
        struct clf_code_place place;
        clf__trace_locate(*frame_slot(&ends, i), &place);
        clf__print("    #%-5zu %.255s (%s+%#lx)", i, *place.function ? place.function : "?",
                   place.object, (unsigned long)place.address);
    }
}
