/* Most entries have a linkage name, or are C. But gcc gives none to a C++ function with internal
 * linkage: a static one, a lambda, or a template of either. Such a function takes the symbol of its
 * out-of-line copy; and if it has none, we spell its scopes and parameters as the demangler would.
 */
#include "symbols/die_name.h"

#include "base/memory.h"
#include "symbols/unnamed_type.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEPTH_MAX = 32,       /* of references followed, which in a corrupt file may form a cycle */
    SPELLING_MAX = 16384, /* bytes */
};

struct clf_die_facts {
    const char *name;
    uint64_t code; /* or 0 */
    bool is_named, children_read;
    Dwarf_Die *children;
    size_t child_count;
};

/* Valid until the next call. */
static struct clf_die_facts *facts_of(struct clf_die_names *names, const Dwarf_Die *die)
{
    uint32_t known = names->dies.count,
             number = clf_intern(&names->dies, &die->addr, sizeof die->addr);
    if (number == known) {
        names->facts = clf_grow(names->facts, known, sizeof *names->facts);
        names->facts[known] = (struct clf_die_facts){0};
    }
    return &names->facts[number];
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, name, &attribute), target);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The DWARF entry to which all copies of a function refer. It lies in the function's namespace or
 * class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Die next;
    for (int i = 0; i < DEPTH_MAX && (follow(&die, DW_AT_abstract_origin, &next) ||
                                      follow(&die, DW_AT_specification, &next));
         i++)
        die = next;
    return die;
}

bool clf_die_is_cxx(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

void clf_die_names_note_code(struct clf_die_names *names, Dwarf_Die *function, uint64_t address)
{
    if (!dwarf_hasattr(function, DW_AT_abstract_origin))
        return; /* it was never inlined */
    Dwarf_Die declaration = declaration_of(*function);
    facts_of(names, &declaration)->code = address;
}

/* The last child that starts at or before `target`, or NULL. */
static Dwarf_Die *child_toward(struct clf_die_names *names, Dwarf_Die *parent,
                               const Dwarf_Die *target)
{
    struct clf_die_facts *facts = facts_of(names, parent);
    Dwarf_Die child;
    if (!facts->children_read) {
        facts->children_read = true;
        for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
            facts->children = clf_grow(facts->children, facts->child_count, sizeof child);
            facts->children[facts->child_count++] = child;
        }
    }
    size_t after = 0;
    for (size_t high = facts->child_count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (facts->children[middle].addr <= target->addr)
            after = middle + 1;
        else
            high = middle;
    }
    return after ? &facts->children[after - 1] : NULL;
}

/* Entries do not point to their parents, so this descends from the unit. Returns false if `die` is
 * at the unit's top level. */
static bool find_scope(struct clf_die_names *names, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die unit, *at = dwarf_diecu(die, &unit, NULL, NULL);
    bool found = false;
    while (at && (at = child_toward(names, at, die)) && at->addr != die->addr) {
        if (dwarf_tag(at) != DW_TAG_lexical_block) {
            *scope = *at;
            found = true;
        }
    }
    return at && found;
}

static void append(char **text, const char *more)
{
    size_t length = strlen(*text), extra = strlen(more);
    if (length > SPELLING_MAX)
        return;
    *text = clf_resize(*text, length + extra + 1, 1);
    memcpy(*text + length, more, extra + 1);
}

static const char *name_at(struct clf_die_names *names, Dwarf_Die *die, int depth);

static void append_type_of(struct clf_die_names *names, char **text, Dwarf_Die *die,
                           bool is_parameter, int depth)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type)) {
        append(text, "void");
        return;
    }
    for (int i = 0; is_parameter && i < DEPTH_MAX && dwarf_tag(&type) == DW_TAG_const_type; i++)
        follow(&type, DW_AT_type, &type); /* a parameter's own const is not in the signature */
    const char *name = name_at(names, &type, depth + 1);
    append(text, name ? name : "?");
}

/* Returns whether `this` points to const. */
static bool append_parameters(struct clf_die_names *names, char **text, Dwarf_Die *function,
                              const char **separator, int depth)
{
    bool is_const = false;
    Dwarf_Die child, type;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_GNU_formal_parameter_pack && depth < DEPTH_MAX) {
            append_parameters(names, text, &child, separator, depth + 1);
        } else if (tag == DW_TAG_formal_parameter && !dwarf_hasattr(&child, DW_AT_artificial)) {
            append(text, *separator);
            append_type_of(names, text, &child, true, depth);
            *separator = ", ";
        } else if (tag == DW_TAG_formal_parameter && follow(&child, DW_AT_type, &type) &&
                   dwarf_peel_type(&type, &type) == 0 && follow(&type, DW_AT_type, &type)) {
            is_const |= dwarf_tag(&type) == DW_TAG_const_type;
        }
    }
    return is_const;
}

static void append_signature(struct clf_die_names *names, char **text, Dwarf_Die *function,
                             int depth)
{
    const char *separator = "";
    append(text, "(");
    append(text, append_parameters(names, text, function, &separator, depth) ? ") const" : ")");
}

static void append_qualified(struct clf_die_names *names, char **text, Dwarf_Die *die, int depth)
{
    Dwarf_Die scope;
    bool is_nested = find_scope(names, die, &scope);
    const char *outer = is_nested ? name_at(names, &scope, depth + 1) : NULL;
    if (outer) {
        append(text, outer);
        append(text, "::");
    }
    const char *name = text_of(die, DW_AT_name);
    if (name || dwarf_tag(die) == DW_TAG_namespace) {
        append(text, name ? name : "(anonymous namespace)");
        return;
    }
    Dwarf_Die *within = is_nested ? &scope : dwarf_diecu(die, &scope, NULL, NULL);
    char *label = clf_unnamed_type_label(die, within);
    append(text, label);
    free(label);
}

/* gcc's "long unsigned int" is the demangler's "unsigned long". */
static const char *base_type_name(const char *name)
{
    static const char *const spellings[][2] = {
        {"short int", "short"},         {"short unsigned int", "unsigned short"},
        {"long int", "long"},           {"long unsigned int", "unsigned long"},
        {"long long int", "long long"}, {"long long unsigned int", "unsigned long long"}};
    for (size_t i = 0; name && i < CLF_COUNT_OF(spellings); i++)
        if (strcmp(name, spellings[i][0]) == 0)
            return spellings[i][1];
    return name ? name : "?";
}

static const char *type_suffix(int tag)
{
    switch (tag) {
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
        return "";
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_array_type:
        return " []";
    case DW_TAG_ptr_to_member_type:
        return " ::*";
    case DW_TAG_subroutine_type:
        return " ";
    default:
        return NULL;
    }
}

static const char *spell(struct clf_die_names *names, Dwarf_Die *die, int depth)
{
    char *text = clf_alloc(1, 1);
    int tag = dwarf_tag(die);
    const char *suffix = type_suffix(tag);
    if (suffix) {
        append_type_of(names, &text, die, false, depth);
        append(&text, suffix);
    } else if (tag == DW_TAG_base_type) {
        append(&text, base_type_name(dwarf_diename(die)));
    } else {
        append_qualified(names, &text, die, depth);
    }
    if (tag == DW_TAG_subprogram || tag == DW_TAG_subroutine_type)
        append_signature(names, &text, die, depth);
    const char *name = clf_intern_string(&names->table->strings, text);
    free(text);
    return name;
}

static const char *name_function(struct clf_die_names *names, Dwarf_Die *die,
                                 Dwarf_Die *declaration, int depth)
{
    const char *raw = text_of(die, DW_AT_linkage_name);
    if (raw || (raw = text_of(die, DW_AT_MIPS_linkage_name)))
        return clf_table_show(names->table, raw, false);
    uint64_t code = facts_of(names, declaration)->code;
    struct clf_symbol *symbol = code ? clf_table_find(names->table, code) : NULL;
    if (symbol)
        return clf_table_name(names->table, symbol);
    if (!(raw = text_of(die, DW_AT_name)))
        return NULL;
    /* dwz's shared units state no language. An external function without a linkage name is
     * extern "C", unless it is a member or a template of a local type. */
    Dwarf_Die scope;
    bool is_cxx = clf_die_is_cxx(declaration) || (dwarf_hasattr(declaration, DW_AT_object_pointer));
    if (!is_cxx || (dwarf_hasattr(declaration, DW_AT_external) && !strchr(raw, '<') &&
                    !find_scope(names, declaration, &scope)))
        return clf_table_show(names->table, raw, false);
    return spell(names, declaration, depth);
}

static const char *name_at(struct clf_die_names *names, Dwarf_Die *die, int depth)
{
    Dwarf_Die declaration = declaration_of(*die);
    struct clf_die_facts *facts = facts_of(names, &declaration);
    if (facts->is_named || depth > DEPTH_MAX)
        return facts->name;
    facts->is_named = true; /* set early, so that a cycle of references ends */
    int tag = dwarf_tag(die);
    const char *name = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine
                           ? name_function(names, die, &declaration, depth)
                           : spell(names, &declaration, depth);
    return facts_of(names, &declaration)->name = name;
}

const char *clf_die_name(struct clf_die_names *names, Dwarf_Die *function)
{
    return name_at(names, function, 0);
}

void clf_die_names_deinit(struct clf_die_names *names)
{
    for (uint32_t i = 0; i < names->dies.count; i++)
        free(names->facts[i].children);
    free(names->facts);
    clf_intern_deinit(&names->dies);
}
