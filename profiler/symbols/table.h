/* Symbols by address, and the one name under which a function is shown.
 * A zeroed table is empty: add to it, sort it, then look things up. */
#ifndef CLF_SYMBOLS_TABLE_H
#define CLF_SYMBOLS_TABLE_H

#include "base/intern.h"
#include "symbols/object.h"

#include <gelf.h>
#include <stdbool.h>

struct clf_symbol {
    uint64_t start, end;
    const char *name; /* as in the file; not owned by the table */
    union { /* one word, since sorting the symbols is much of the time that naming takes */
        const char *module;     /* from kallsyms: the kernel module that has it, or NULL */
        const char *defined_in; /* from ELF: as in clf_frame */
    };
    const char *shown; /* set by clf_table_name */
    uint32_t outer;    /* the index plus one of an earlier symbol that reaches past `start` */
    bool is_local;
    bool is_label;    /* it has no size: `end` is only a bound, and the next symbol ends it */
    bool is_untyped;  /* nothing says that a function starts here */
    bool is_indirect; /* an ifunc, at its resolver's address */
};

struct clf_table {
    struct clf_symbol *symbols;
    size_t count;
    bool is_full; /* not just the exported symbols */

    struct clf_intern aliases; /* maps an alias that was not chosen to its index in `winners` */
    const char **winners;
    struct clf_intern strings;
};

void clf_table_add(struct clf_table *table, struct clf_symbol symbol);

/* Adds the code symbols of SHT_SYMTAB or SHT_DYNSYM, and returns whether there were any. */
bool clf_table_add_elf(struct clf_table *table, Elf *elf, uint32_t type);

/* Keeps one symbol for each address. */
void clf_table_sort(struct clf_table *table);

/* Adds each PLT entry to a sorted table as name@plt, and sorts it again. */
void clf_table_add_plt(struct clf_table *table, Elf *elf);

/* The innermost symbol around the address, or NULL. */
struct clf_symbol *clf_table_find(const struct clf_table *table, uint64_t address);

/* Gives the extent of the function around the address, and returns true; or else that of the gap
 * between two functions. A local label without a type may lie in mid-function, so it is ignored. */
bool clf_table_extent(const struct clf_table *table, uint64_t address, struct clf_range *extent);

/* The name to show for a raw name, demangled. All of a function's aliases, versions and clones give
 * the same name. Symbols also share an address when identical functions were folded into one. DWARF
 * still tells their inlined copies apart, so a name from DWARF is replaced only if it is plainly an
 * internal alias. */
const char *clf_table_show(struct clf_table *table, const char *raw, bool is_symbol);

/* The same for a symbol, which may be NULL. */
const char *clf_table_name(struct clf_table *table, struct clf_symbol *symbol);

void clf_table_deinit(struct clf_table *table);

/* The value of a symbol of any type in .symtab, or 0. It searches them all. */
uint64_t clf_elf_symbol_value(Elf *elf, const char *name);

#endif
