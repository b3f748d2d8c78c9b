#include "image.h"

#include "coverage.h"
#include "signing.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096
#define PIECES_MAX 8

static pid_t subject;
static struct object *objects;
static size_t object_count;
static uint64_t saver;

static bool is_assembly(const char *name)
{
    for (size_t i = 0; i < settings.root_count; i++)
        if (strcmp(name, settings.roots[i]) == 0)
            return true;
    return names_a_switch(name) || coverage_lists(name);
}

static void add_symbols(struct object *object, const Elf64_Shdr *table, const char *names)
{
    const Elf64_Sym *entries = (const void *)(object->file + table->sh_offset);
    size_t count = table->sh_size / sizeof *entries;
    object->symbols = resize(object->symbols, object->symbol_count + count, sizeof(struct symbol));
    for (const Elf64_Sym *entry = entries; entry < entries + count; entry++) {
        if (entry->st_shndx == SHN_UNDEF || entry->st_size == 0 ||
            ELF64_ST_TYPE(entry->st_info) == STT_TLS)
            continue;
        const char *name = names + entry->st_name;
        uint64_t start = object->bias + entry->st_value;
        object->symbols[object->symbol_count++] = (struct symbol){
            start, start + entry->st_size, name, names_a_switch(name), is_assembly(name)};
        object->is_ours |= strcmp(name, settings.roots[0]) == 0;
        if (settings.saver && strcmp(name, settings.saver) == 0)
            saver = start;
    }
}

static void add_object(const char *path, uint64_t start)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0)
        die("%s: %m", path);
    struct object object = {.file_size = (size_t)status.st_size, .start = start};
    object.file = mmap(NULL, object.file_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    close(fd);
    if (object.file == MAP_FAILED || memcmp(object.file, ELFMAG, SELFMAG) != 0)
        die("%s is no ELF file", path);

    const Elf64_Ehdr *header = (const void *)object.file;
    object.segments = (const void *)(object.file + header->e_phoff);
    object.segment_count = header->e_phnum;
    for (size_t i = 0; i < object.segment_count; i++) {
        const Elf64_Phdr *segment = &object.segments[i];
        if (segment->p_type == PT_LOAD && !object.end)
            object.bias = start - (segment->p_vaddr - segment->p_offset);
        if (segment->p_type == PT_LOAD)
            object.end = object.bias + segment->p_vaddr + segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            object.eh_frame_hdr = object.bias + segment->p_vaddr;
        /* libc has an interpreter too, but is never the lowest mapping. */
        object.is_ours |= segment->p_type == PT_INTERP && object_count == 0;
    }
    const Elf64_Shdr *sections = (const void *)(object.file + header->e_shoff);
    for (size_t i = 0; i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || sections[i].sh_type == SHT_DYNSYM)
            add_symbols(&object, &sections[i],
                        object.file + sections[sections[i].sh_link].sh_offset);
    const char *section_names = object.file + sections[header->e_shstrndx].sh_offset;
    for (size_t i = 0; i < header->e_shnum; i++)
        if (strcmp(section_names + sections[i].sh_name, ".eh_frame") == 0)
            signing_hide((unsigned char *)object.file + sections[i].sh_offset, sections[i].sh_size);
    objects = resize(objects, object_count + 1, sizeof *objects);
    objects[object_count++] = object;
}

void image_load(pid_t pid)
{
    char line[4096];
    subject = pid;
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "r");
    if (!maps)
        die("%s: %m", line);
    while (fgets(line, sizeof line, maps)) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        uint64_t start = strtoull(line, NULL, 16);
        if (path && !image_object(start) && strstr(line, "p 00000000 "))
            add_object(path, start);
    }
    fclose(maps);
}

void image_unload(void)
{
    while (object_count) {
        struct object *object = &objects[--object_count];
        munmap(object->file, object->file_size);
        free(object->symbols);
    }
}

size_t image_read(uint64_t address, void *buffer, size_t size)
{
    /* The kernel promises a partial read only between pieces. */
    struct iovec local = {buffer, size}, pieces[PIECES_MAX];
    size_t count = 0;
    for (; size && count < PIECES_MAX; count++) {
        size_t length = SMALLEST_PAGE - address % SMALLEST_PAGE;
        length = length < size ? length : size;
        pieces[count] = (struct iovec){(void *)address, length};
        address += length;
        size -= length;
    }
    ssize_t done = process_vm_readv(subject, &local, 1, pieces, count, 0);
    return done < 0 ? 0 : (size_t)done;
}

const struct object *image_object(uint64_t address)
{
    for (size_t i = 0; i < object_count; i++)
        if (address >= objects[i].start && address < objects[i].end)
            return &objects[i];
    return NULL;
}

static const Elf64_Phdr *segment_at(const struct object *object, uint64_t address)
{
    for (size_t i = 0; object && i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - object->bias - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool image_read_file(uint64_t address, void *buffer, size_t size)
{
    const struct object *object = image_object(address);
    const Elf64_Phdr *segment = segment_at(object, address);
    if (!segment)
        return false;
    uint64_t offset = address - object->bias - segment->p_vaddr + segment->p_offset;
    if (offset + size > object->file_size)
        return false;
    memcpy(buffer, object->file + offset, size);
    return true;
}

bool image_is_code(uint64_t address)
{
    const Elf64_Phdr *segment = segment_at(image_object(address), address);
    return segment && (segment->p_flags & PF_X);
}

bool image_starts_saver(uint64_t address)
{
    return address == saver;
}

static const struct symbol *symbol_in(const struct object *object, uint64_t address)
{
    for (size_t i = 0; object && i < object->symbol_count; i++)
        if (address >= object->symbols[i].start && address < object->symbols[i].end)
            return &object->symbols[i];
    return NULL;
}

const struct symbol *image_symbol(uint64_t address)
{
    const struct object *object = image_object(address);
    return object && object->is_ours ? symbol_in(object, address) : NULL;
}

const struct symbol *image_symbol_named(const char *name)
{
    for (size_t i = 0; i < object_count; i++)
        for (size_t j = 0; objects[i].is_ours && j < objects[i].symbol_count; j++)
            if (strcmp(objects[i].symbols[j].name, name) == 0)
                return &objects[i].symbols[j];
    die("the subject has no symbol %s", name);
}

const char *image_describe(uint64_t address)
{
    static char text[256];
    const struct symbol *symbol = symbol_in(image_object(address), address);
    if (symbol)
        snprintf(text, sizeof text, "%s+%#" PRIx64, symbol->name, address - symbol->start);
    else
        snprintf(text, sizeof text, "%#" PRIx64, address);
    return text;
}
