#include "symbols/contexts.h"

#include "base/memory.h"

#include <string.h>

#define BYTES(text) (text), sizeof(text) - 1

enum {
    START_SIZE = 16,     /* bytes, more than any of the patterns here */
    FCONTEXT_SIZE = 384, /* more than Boost's three functions, which are linked side by side */
};

/* Each has the return address that Boost plants, which leads to _exit(0). */
static const struct {
    const char *bytes;
    size_t size;
} starts[] = {
    /* x86_64: push %rbp; jmp *%rbx; perhaps endbr64; xor %rdi, %rdi; call */
    {BYTES("\x55\xff\xe3\x48\x31\xff\xe8")},
    {BYTES("\x55\xff\xe3\xf3\x0f\x1e\xfa\x48\x31\xff\xe8")},
    /* aarch64: str x1, [x0, #0x98]; ret; mov x0, #0 */
    {BYTES("\x01\x4c\x00\xf9\xc0\x03\x5f\xd6\x00\x00\x80\xd2")},
};

/* The part of a segment from `before` bytes before an address in it to `after` bytes after. */
static struct clf_code around(struct clf_code segment, uint64_t address, size_t before,
                              size_t after)
{
    size_t at = address - segment.address;
    size_t from = at > before ? at - before : 0;
    size_t to = segment.size - at > after ? at + after : segment.size;
    return (struct clf_code){segment.bytes + from, to - from, segment.address + from};
}

static bool holds_fcontext_start(struct clf_code code)
{
    for (size_t i = 0; i < CLF_COUNT_OF(starts); i++)
        if (memmem(code.bytes, code.size, starts[i].bytes, starts[i].size))
            return true;
    return false;
}

bool clf_is_fcontext_start(struct clf_code segment, uint64_t address)
{
    return holds_fcontext_start(around(segment, address, START_SIZE, START_SIZE));
}

bool clf_is_near_fcontext_start(struct clf_code segment, uint64_t address)
{
    return holds_fcontext_start(around(segment, address, FCONTEXT_SIZE, FCONTEXT_SIZE));
}

bool clf_is_ucontext_start(struct clf_code segment, uint64_t address)
{
    /* mov %rbx, %rsp; mov (%rsp), %rdi. On aarch64 this code ends its stack, and is not blamed. */
    struct clf_code code = around(segment, address, 0, START_SIZE);
    static const char start[] = "\x48\x89\xdc\x48\x8b\x3c\x24";
    return memmem(code.bytes, code.size, start, sizeof start - 1);
}

bool clf_object_holds_fcontext(const struct clf_object *object)
{
    GElf_Phdr load;
    for (int index = 0; gelf_getphdr(object->elf, index, &load); index++) {
        struct clf_code code;
        uint64_t address;
        if (load.p_type == PT_LOAD && clf_object_locate(object, load.p_offset, &address, &code) &&
            holds_fcontext_start(code))
            return true;
    }
    return false;
}

static bool has_dynamic_symbol(const struct clf_object *object, bool is_defined, const char *c_name,
                               const char *newer_prefix)
{
    GElf_Shdr header;
    GElf_Sym entry;
    Elf_Scn *section = clf_object_section(object, ".dynsym", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        const char *name = elf_strptr(object->elf, header.sh_link, entry.st_name);
        if (name && (entry.st_shndx != SHN_UNDEF) == is_defined &&
            (strcmp(name, c_name) == 0 || strncmp(name, newer_prefix, strlen(newer_prefix)) == 0))
            return true;
    }
    return false;
}

bool clf_object_imports_fcontext(const struct clf_object *object)
{
    return has_dynamic_symbol(object, false, "make_fcontext",
                              "_ZN5boost7context6detail13make_fcontextE");
}

/* An fcontext without this one is older, and has other arguments. */
bool clf_object_exports_fcontext(const struct clf_object *object)
{
    return has_dynamic_symbol(object, true, "ontop_fcontext",
                              "_ZN5boost7context6detail14ontop_fcontextE");
}
