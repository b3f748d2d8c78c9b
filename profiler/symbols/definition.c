#include "symbols/definition.h"

#include "base/memory.h"

#include <dwarf.h>
#include <stdlib.h>

void clf_definitions_init(struct clf_definitions *definitions, const struct clf_module *module,
                          const struct clf_line_sections *own)
{
    *definitions = (struct clf_definitions){.own = *own};
    if (module->shared && module->shared->dwarf) {
        definitions->shared_dwarf = module->shared->dwarf;
        definitions->shared = clf_line_sections_of(module->shared, own->lowest, own->paths);
    }
}

void clf_definitions_deinit(struct clf_definitions *definitions)
{
    for (uint32_t i = 0; i < definitions->units.count; i++)
        clf_line_table_deinit(&definitions->tables[i]);
    free(definitions->tables);
    clf_intern_deinit(&definitions->units);
}

/* `root` is the entry that points to the unit's line table. */
static struct clf_line_table *files_of(struct clf_definitions *definitions, Dwarf_CU *unit,
                                       Dwarf_Die *root)
{
    uint32_t known = definitions->units.count;
    uint32_t number = clf_intern(&definitions->units, &unit, sizeof(Dwarf_CU *));
    if (number == known) {
        bool is_shared = dwarf_cu_getdwarf(unit) == definitions->shared_dwarf;
        definitions->tables = clf_grow(definitions->tables, known, sizeof *definitions->tables);
        clf_line_table_init_unit(&definitions->tables[number],
                                 is_shared ? &definitions->shared : &definitions->own, root);
    }
    return &definitions->tables[number];
}

void clf_definitions_add_split(struct clf_definitions *definitions, Dwarf_Die *split,
                               Dwarf_Die *skeleton)
{
    files_of(definitions, split->cu, skeleton);
}

/* In these languages a name includes its module, whatever its linkage. */
static bool has_qualified_names(Dwarf_Die *function)
{
    Dwarf_Die unit;
    int language = dwarf_srclang(dwarf_diecu(function, &unit, NULL, NULL));
    return language == DW_LANG_Rust || language == DW_LANG_Go;
}

const char *clf_declared_at(struct clf_definitions *definitions, Dwarf_Die *function,
                            uint32_t *line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0, file;
    dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_line, &attribute), &number);
    *line = (uint32_t)number;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &file) != 0)
        return NULL;
    /* The number counts in the unit that holds the attribute. After link-time optimisation or dwz,
     * that is not the unit that holds the code. */
    Dwarf_Die root = {0};
    dwarf_cu_info(attribute.cu, NULL, NULL, &root, NULL, NULL, NULL, NULL);
    return clf_line_table_file(files_of(definitions, attribute.cu, &root), file);
}

const char *clf_defined_in(struct clf_definitions *definitions, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    bool is_external = false;
    dwarf_formflag(dwarf_attr_integrate(function, DW_AT_external, &attribute), &is_external);
    uint32_t line;
    return is_external || has_qualified_names(function)
               ? CLF_WHOLE_OBJECT
               : clf_declared_at(definitions, function, &line);
}
