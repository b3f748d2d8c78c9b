#include "symbols/table.h"

#include "base/memory.h"
#include "base/path.h"
#include "profile/profile.h"
#include "symbols/demangle.h"

#include <stdlib.h>
#include <string.h>

void clf_table_add(struct clf_table *table, struct clf_symbol symbol)
{
    table->symbols = clf_grow(table->symbols, table->count, sizeof symbol);
    table->symbols[table->count++] = symbol;
}

static Elf_Data *symbols_of(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

/* Mapping symbols such as $x, the assembler's own labels, and mold's names for PLT entries. */
static bool is_marker(const char *name)
{
    return !*name || *name == '$' || strncmp(name, ".L", 2) == 0 || strstr(name, "$plt") ||
           strncmp(name, ".annobin", 8) == 0;
}

/* `file` is the last STT_FILE symbol's name. A clone, such as work.cold, is local to its file even
 * if its function is not. */
static const char *defined_in(const GElf_Sym *entry, const char *name, const char *file)
{
    if (GELF_ST_BIND(entry->st_info) != STB_LOCAL ||
        GELF_ST_VISIBILITY(entry->st_other) != STV_DEFAULT)
        return CLF_WHOLE_OBJECT;
    return clf_is_translation_unit(file) && !strchr(name, '.') ? file : NULL;
}

bool clf_table_add_elf(struct clf_table *table, Elf *elf, uint32_t type)
{
    GElf_Shdr header, home;
    GElf_Sym entry;
    size_t before = table->count;
    const char *file = NULL;
    Elf_Data *data = symbols_of(elf, type, &header);
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        int kind = GELF_ST_TYPE(entry.st_info);
        if (kind == STT_FILE)
            file = elf_strptr(elf, header.sh_link, entry.st_name);
        if ((kind != STT_FUNC && kind != STT_GNU_IFUNC && kind != STT_NOTYPE) ||
            entry.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (!name || is_marker(name))
            continue;
        uint64_t end = entry.st_value + entry.st_size;
        if (entry.st_size == 0) {
            if (!gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home) ||
                !(home.sh_flags & SHF_EXECINSTR) || entry.st_value < home.sh_addr)
                continue;
            /* A symbol without a size runs to the next one. But in .dynsym, which has only the
             * exported symbols, the next may be many functions away. */
            end = type == SHT_SYMTAB ? home.sh_addr + home.sh_size : entry.st_value + 1;
        }
        if (end > entry.st_value)
            clf_table_add(table,
                          (struct clf_symbol){.start = entry.st_value,
                                              .end = end,
                                              .name = name,
                                              .defined_in = defined_in(&entry, name, file),
                                              .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                                              .is_label = entry.st_size == 0,
                                              .is_untyped = kind == STT_NOTYPE,
                                              .is_indirect = kind == STT_GNU_IFUNC});
    }
    return table->count > before;
}

uint64_t clf_elf_symbol_value(Elf *elf, const char *name)
{
    GElf_Shdr header;
    GElf_Sym entry;
    Elf_Data *data = symbols_of(elf, SHT_SYMTAB, &header);
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        const char *found = elf_strptr(elf, header.sh_link, entry.st_name);
        if (found && strcmp(found, name) == 0)
            return entry.st_value;
    }
    return 0;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Of aliases, the one that a programmer would have written comes first: malloc, not __libc_malloc.
 */
static int compare_symbols(const void *left, const void *right)
{
    const struct clf_symbol *a = left, *b = right;
    if (a->start != b->start)
        return ORDER(a->start, b->start);
    const int orders[] = {
        ORDER(a->is_label, b->is_label),
        ORDER(b->is_indirect, a->is_indirect),
        ORDER(strspn(a->name, "_"), strspn(b->name, "_")),
        ORDER(a->is_local, b->is_local),
        ORDER(strcspn(a->name, "@"), strcspn(b->name, "@")),
    };
    for (size_t i = 0; i < CLF_COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return strcmp(a->name, b->name);
}

/* Records the alias that was not chosen, so that its clones and inlined copies also take the chosen
 * name. */
static void note_alias(struct clf_table *table, const struct clf_symbol *loser,
                       const struct clf_symbol *winner)
{
    if (loser->is_label || winner->is_indirect || clf_is_mangled(loser->name))
        return;
    uint32_t known = table->aliases.count;
    if (clf_intern(&table->aliases, loser->name, strcspn(loser->name, "@")) == known) {
        table->winners = clf_grow(table->winners, known, sizeof *table->winners);
        table->winners[known] = winner->name;
    }
}

void clf_table_sort(struct clf_table *table)
{
    struct clf_symbol *symbols = table->symbols;
    if (table->count == 0)
        return;
    qsort(symbols, table->count, sizeof *symbols, compare_symbols);
    uint32_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct clf_symbol symbol = symbols[i], *last = kept ? &symbols[kept - 1] : NULL;
        if (last && last->start == symbol.start) {
            if (strcmp(last->name, symbol.name) != 0)
                note_alias(table, &symbol, last);
            if (!symbol.is_label && symbol.end > last->end)
                last->end = symbol.end;
            continue;
        }
        if (last && last->is_label && last->end > symbol.start)
            last->end = symbol.start;
        symbol.outer = kept;
        while (symbol.outer && symbols[symbol.outer - 1].end <= symbol.start)
            symbol.outer = symbols[symbol.outer - 1].outer;
        if (!symbol.is_label || !symbol.outer) /* a label inside a function is part of it */
            symbols[kept++] = symbol;
    }
    table->count = kept;
}

/* The index of the first symbol that starts above the address. */
static size_t first_after(const struct clf_table *table, uint64_t address)
{
    size_t after = 0;
    for (size_t high = table->count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (table->symbols[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    return after;
}

struct clf_symbol *clf_table_find(const struct clf_table *table, uint64_t address)
{
    size_t after = first_after(table, address);
    while (after && table->symbols[after - 1].end <= address)
        after = table->symbols[after - 1].outer;
    return after ? &table->symbols[after - 1] : NULL;
}

static bool starts_function(const struct clf_symbol *symbol)
{
    return !(symbol->is_label && symbol->is_untyped && symbol->is_local);
}

bool clf_table_extent(const struct clf_table *table, uint64_t address, struct clf_range *extent)
{
    const struct clf_symbol *around = clf_table_find(table, address);
    if (around && !around->is_label) {
        *extent = (struct clf_range){around->start, around->end};
        return true;
    }
    size_t after = first_after(table, address), before = after;
    while (after < table->count && !starts_function(&table->symbols[after]))
        after++;
    while (before > 0 && !starts_function(&table->symbols[before - 1]))
        before--;
    const struct clf_symbol *last = before ? &table->symbols[before - 1] : NULL;
    extent->start = !last ? 0 : last->is_label ? last->start : last->end;
    extent->end = after < table->count ? table->symbols[after].start : UINT64_MAX;
    return last && last == around;
}

/* Whether `raw` is a library's internal alias of `winner`, as __libc_malloc and _IO_puts are. */
static bool is_inner_name(const char *raw, const char *winner)
{
    size_t length = clf_stem_length(raw), tail = clf_stem_length(winner);
    return raw[0] == '_' && (raw[1] == '_' || (length > tail && raw[length - tail - 1] == '_' &&
                                               memcmp(raw + length - tail, winner, tail) == 0));
}

const char *clf_table_show(struct clf_table *table, const char *raw, bool is_symbol)
{
    const char *at = strrchr(raw, '@');
    bool is_plt = at && strcmp(at, "@plt") == 0;
    if (!is_plt && !clf_is_mangled(raw)) {
        uint32_t known = table->aliases.count;
        uint32_t number = clf_intern(&table->aliases, raw, clf_stem_length(raw));
        if (number == known) {
            table->winners = clf_grow(table->winners, known, sizeof *table->winners);
            table->winners[known] = NULL;
        }
        if (table->winners[number] && (is_symbol || is_inner_name(raw, table->winners[number])))
            raw = table->winners[number];
    }
    char *name = clf_demangle(raw), *stub = is_plt ? clf_format("%s@plt", name) : NULL;
    const char *shown = clf_intern_string(&table->strings, stub ? stub : name);
    free(stub);
    free(name);
    return shown;
}

const char *clf_table_name(struct clf_table *table, struct clf_symbol *symbol)
{
    if (symbol && !symbol->shown)
        symbol->shown = clf_table_show(table, symbol->name, true);
    return symbol ? symbol->shown : NULL;
}

void clf_table_deinit(struct clf_table *table)
{
    free(table->symbols);
    free(table->winners);
    clf_intern_deinit(&table->aliases);
    clf_intern_deinit(&table->strings);
}
