#include "symbols/unnamed_type.h"

#include "base/memory.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

enum {
    BLOCKS_MAX = 100 /* that are followed inside one another */
};

struct unnamed {
    const void *entry;
    Dwarf_Word file; /* its number in the unit; libdw would read the whole line table to name it */
    int line, column;
    bool has_file, is_lambda;
};

/* What the other entries of a type's scope say about it. */
struct survey {
    struct unnamed type;
    unsigned earlier; /* types of its sort that come before it in its file */
    const char *alias;
};

static bool is_lambdas_member(Dwarf_Die *member)
{
    const char *name = dwarf_diename(member);
    return name && dwarf_hasattr(member, DW_AT_artificial) &&
           (strstr(name, "<lambda") || strncmp(name, "operator()", strlen("operator()")) == 0);
}

/* A type that has no position takes that of a member. */
static struct unnamed describe(Dwarf_Die *type)
{
    struct unnamed unnamed = {.entry = type->addr};
    Dwarf_Die member, located = *type;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        unnamed.is_lambda |= is_lambdas_member(&member);
        if (!dwarf_hasattr(&located, DW_AT_decl_line))
            located = member;
    }
    Dwarf_Attribute file;
    unnamed.has_file =
        dwarf_formudata(dwarf_attr(&located, DW_AT_decl_file, &file), &unnamed.file) == 0;
    dwarf_decl_line(&located, &unnamed.line);
    dwarf_decl_column(&located, &unnamed.column);
    return unnamed;
}

/* All that one use of a macro defines has the same position. */
static bool comes_before(struct unnamed a, struct unnamed b)
{
    if (a.is_lambda != b.is_lambda || (a.has_file && b.has_file && a.file != b.file))
        return false;
    return a.line != b.line       ? a.line < b.line
           : a.column != b.column ? a.column < b.column
                                  : a.entry < b.entry;
}

static bool is_unnamed_type(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
            tag == DW_TAG_enumeration_type) &&
           !dwarf_diename(die);
}

static void survey_scope(struct survey *survey, Dwarf_Die *scope, int depth)
{
    Dwarf_Attribute attribute;
    Dwarf_Die child, target;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < BLOCKS_MAX)
            survey_scope(survey, &child, depth + 1);
        else if (is_unnamed_type(&child))
            survey->earlier += comes_before(describe(&child), survey->type);
        else if (!survey->alias && dwarf_tag(&child) == DW_TAG_typedef &&
                 dwarf_formref_die(dwarf_attr(&child, DW_AT_type, &attribute), &target) &&
                 target.addr == survey->type.entry)
            survey->alias = dwarf_diename(&child);
    }
}

/* A unit lists only the types that it uses, so a header's may be numbered differently in each. A
 * typedef's name is the same in all. */
char *clf_unnamed_type_label(Dwarf_Die *type, Dwarf_Die *scope)
{
    struct survey survey = {.type = describe(type)};
    if (scope)
        survey_scope(&survey, scope, 0);
    if (survey.alias && !survey.type.is_lambda)
        return clf_format("{unnamed %s}", survey.alias);
    return clf_format("{%s#%u}", survey.type.is_lambda ? "lambda" : "unnamed", survey.earlier + 1);
}
