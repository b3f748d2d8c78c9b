/* Where DWARF says that a function is defined, which tells it from a namesake. The files of its
 * lines cannot: #line, #include and link-time optimisation put many files in one function. */
#ifndef CLF_SYMBOLS_DEFINITION_H
#define CLF_SYMBOLS_DEFINITION_H

#include "symbols/line_table.h"
#include "symbols/module.h"

/* The lists of files of the units that have been asked about. */
struct clf_definitions {
    struct clf_line_sections own, shared; /* the second is the dwz file's */
    Dwarf *shared_dwarf;
    struct clf_intern units;
    struct clf_line_table *tables;
};

/* `own` holds the sections of the module's DWARF. `definitions` must not move afterwards. */
void clf_definitions_init(struct clf_definitions *definitions, const struct clf_module *module,
                          const struct clf_line_sections *own);
void clf_definitions_deinit(struct clf_definitions *definitions);

/* A .dwo file's unit uses its skeleton's files, and libdw does not lead from it to the skeleton. */
void clf_definitions_add_split(struct clf_definitions *definitions, Dwarf_Die *split,
                               Dwarf_Die *skeleton);

/* The file in which a function's text begins, or NULL; and the line, or 0. */
const char *clf_declared_at(struct clf_definitions *definitions, Dwarf_Die *function,
                            uint32_t *line);

/* For a function or an inlined copy of one, gives what clf_frame calls `defined_in`. */
const char *clf_defined_in(struct clf_definitions *definitions, Dwarf_Die *function);

#endif
