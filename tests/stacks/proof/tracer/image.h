/* The running subject: its memory, and the ELF objects that it started with. */
#ifndef CLF_PROOF_IMAGE_H
#define CLF_PROOF_IMAGE_H

#include "proof.h"

#include <elf.h>
#include <sys/types.h>

struct symbol {
    uint64_t start, end;
    const char *name;
    bool is_switch, is_assembly;
};

struct object {
    char *file;
    size_t file_size;
    const Elf64_Phdr *segments;
    size_t segment_count;
    uint64_t bias, start, end, eh_frame_hdr;
    struct symbol *symbols;
    size_t symbol_count;
    /* The program, or the library with the root. The promise does not cover libc. */
    bool is_ours;
};

void image_load(pid_t pid);
void image_unload(void);

/* Reads live memory, and returns how many bytes there were before an unreadable page. */
size_t image_read(uint64_t address, void *buffer, size_t size);

/* Reads what an object's file has at an address, as perf does after the fact. */
bool image_read_file(uint64_t address, void *buffer, size_t size);

bool image_is_code(uint64_t address);
bool image_starts_saver(uint64_t address);
const struct object *image_object(uint64_t address);

/* Symbols are known in our objects only. */
const struct symbol *image_symbol(uint64_t address);
const struct symbol *image_symbol_named(const char *name);

/* As "name+0x10", in any object. The text lasts until the next call. */
const char *image_describe(uint64_t address);

#endif
