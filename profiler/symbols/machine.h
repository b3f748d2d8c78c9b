/* Recognises a processor's calls and returns. It is chosen by an object's ELF machine, not
 * by the host. */
#ifndef CLF_SYMBOLS_MACHINE_H
#define CLF_SYMBOLS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A run of an object's executable bytes. */
struct clf_code {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

struct clf_machine {
    unsigned elf_machine;
    const char *name;
    unsigned sp, fp;          /* DWARF register numbers */
    int64_t entry_cfa_offset; /* from the stack pointer, on a function's first instruction */
    bool fp_defines_cfa;      /* compilers base the CFA on the frame pointer if there is one */

    /* Each looks at `at`, an index into `code` no greater than its size. */
    bool (*follows_call)(struct clf_code code, size_t at);
    /* The target of a direct call that ends at `at`, or 0. */
    uint64_t (*call_target)(struct clf_code code, size_t at);
    bool (*is_return)(struct clf_code code, size_t at);
    /* Whether the instruction saves a register on the stack and moves the stack pointer. */
    bool (*is_push)(struct clf_code code, size_t at);
    /* Whether the system call that ends one thread is prepared at `at`. */
    bool (*exits_thread)(struct clf_code code, size_t at);
};

/* Both return NULL for a machine that is not supported. */
const struct clf_machine *clf_machine_find(unsigned elf_machine);
const struct clf_machine *clf_machine_named(const char *name);

#endif
