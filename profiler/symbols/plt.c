/* PLT entries have no symbols, and each linker orders them its own way. So we decode the GOT slot
 * that an entry jumps through, and take the name from that slot's relocation. */
#include "symbols/table.h"

#include "base/memory.h"
#include "symbols/elf_file.h"

#include <stdlib.h>

struct slot {
    uint64_t address;
    const char *name;
};

struct slots {
    struct slot *items;
    size_t count;
};

static int compare_slots(const void *left, const void *right)
{
    const struct slot *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static const char *target_of(const struct clf_table *table, Elf *elf, Elf_Scn *symbols,
                             const GElf_Rela *relocation)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    switch (GELF_R_TYPE(relocation->r_info)) {
    case R_X86_64_IRELATIVE:
    case R_AARCH64_IRELATIVE: {
        const struct clf_symbol *resolver = clf_table_find(table, (uint64_t)relocation->r_addend);
        return resolver ? resolver->name : NULL;
    }
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_GLOB_DAT:
    case R_AARCH64_JUMP_SLOT:
    case R_AARCH64_GLOB_DAT:
        return gelf_getshdr(symbols, &header) &&
                       gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info),
                                   &symbol)
                   ? elf_strptr(elf, header.sh_link, symbol.st_name)
                   : NULL;
    default:
        return NULL;
    }
}

static struct slots read_slots(const struct clf_table *table, Elf *elf)
{
    struct slots slots = {0};
    GElf_Shdr header;
    GElf_Rela relocation;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        Elf_Scn *symbols = elf_getscn(elf, header.sh_link);
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            const char *name = target_of(table, elf, symbols, &relocation);
            if (!name)
                continue;
            slots.items = clf_grow(slots.items, slots.count, sizeof *slots.items);
            slots.items[slots.count++] = (struct slot){relocation.r_offset, name};
        }
    }
    if (slots.count > 0)
        qsort(slots.items, slots.count, sizeof *slots.items, compare_slots);
    return slots;
}

static bool skip(struct clf_cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    return clf_cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           clf_cursor_bytes(code, size);
}

/* Both consume the start of an entry and return the address of its GOT slot, or else 0. The
 * cursor's offsets are addresses. */
static uint64_t decode_x86_64(struct clf_cursor *code)
{
    skip(code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    if (skip(code, "\x41\xbb"))     /* mov $index, %r11d: mold */
        clf_cursor_u32(code);
    skip(code, "\xf2");          /* bnd */
    if (!skip(code, "\xff\x25")) /* jmp *slot(%rip) */
        return 0;
    int64_t distance = (int32_t)clf_cursor_u32(code);
    return clf_cursor_offset(code) + (uint64_t)distance;
}

static uint64_t decode_aarch64(struct clf_cursor *code)
{
    skip(code, "\x5f\x24\x03\xd5"); /* bti c */
    uint64_t page = clf_cursor_offset(code) & ~(uint64_t)0xfff;
    uint32_t adrp = clf_cursor_u32(code), ldr = clf_cursor_u32(code);
    if ((adrp & 0x9f00001f) != 0x90000010 || /* adrp x16, page */
        (ldr & 0xffc003ff) != 0xf9400211)    /* ldr x17, [x16, offset] */
        return 0;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
    return page + (((pages ^ sign) - sign) << 12) + (ldr >> 10 & 0xfff) * 8;
}

static void add_entries(struct clf_table *table, struct slots slots, bool is_x86, Elf_Scn *section,
                        const GElf_Shdr *header)
{
    struct clf_cursor code = clf_section_bytes(section);
    code = clf_cursor_over(code.at, clf_cursor_left(&code), header->sh_addr);
    /* An entry's symbol has no size, so it runs to the next. The code before the first entry is the
     * header for lazy binding. */
    struct clf_symbol symbol = {.start = header->sh_addr,
                                .end = code.end_offset,
                                .name = "[lazy binding]@plt",
                                .is_label = true,
                                .is_local = true};
    clf_table_add(table, symbol);
    symbol.is_local = false;
    for (uint64_t decoded = 0; !code.failed; clf_cursor_bytes(&code, is_x86 ? 8 : 4)) {
        struct clf_cursor entry = code;
        symbol.start = clf_cursor_offset(&code);
        struct slot key = {.address = is_x86 ? decode_x86_64(&entry) : decode_aarch64(&entry)};
        if (!key.address || entry.failed || symbol.start < decoded)
            continue;
        decoded = clf_cursor_offset(&entry);
        const struct slot *slot =
            slots.count ? bsearch(&key, slots.items, slots.count, sizeof key, compare_slots) : NULL;
        if (!slot && symbol.start - header->sh_addr < 16)
            continue;
        const char *target = slot ? slot->name : "[unknown]";
        char *name = clf_format("%.*s@plt", (int)strcspn(target, "@"), target);
        symbol.name = clf_intern_string(&table->strings, name);
        free(name);
        if (symbol.start == header->sh_addr)
            table->symbols[table->count - 1] = symbol;
        else
            clf_table_add(table, symbol);
    }
}

void clf_table_add_plt(struct clf_table *table, Elf *elf)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Ehdr file;
    GElf_Shdr header;
    if (!gelf_getehdr(elf, &file))
        return;
    struct slots slots = read_slots(table, elf);
    for (size_t i = 0; i < CLF_COUNT_OF(names); i++) {
        Elf_Scn *section = clf_elf_section(elf, names[i], &header);
        if (section && header.sh_size > 0)
            add_entries(table, slots, file.e_machine == EM_X86_64, section, &header);
    }
    free(slots.items);
    clf_table_sort(table);
}
