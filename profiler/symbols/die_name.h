/* Names a function from its DWARF entry, as the symbol table names its out-of-line copy. */
#ifndef CLF_SYMBOLS_DIE_NAME_H
#define CLF_SYMBOLS_DIE_NAME_H

#include "symbols/table.h"

#include <elfutils/libdw.h>

/* To initialise one, zero it and set `table`. */
struct clf_die_names {
    struct clf_table *table;
    struct clf_intern dies; /* maps a DWARF entry to its index in `facts` */
    struct clf_die_facts *facts;
};

/* Records where the out-of-line code of a C++ function lies. Call it before clf_die_name. */
void clf_die_names_note_code(struct clf_die_names *names, Dwarf_Die *function, uint64_t address);

/* The name of a subprogram or an inlined subroutine, which the table owns; or NULL. */
const char *clf_die_name(struct clf_die_names *names, Dwarf_Die *function);

bool clf_die_is_cxx(Dwarf_Die *die);

void clf_die_names_deinit(struct clf_die_names *names);

#endif
