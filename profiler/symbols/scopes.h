/* Finds the chain of inlined functions at each queried address. Only the compilation units that
 * contain a query are read. Each is walked once for all its queries, and the walk enters only the
 * functions that contain one. */
#ifndef CLF_SYMBOLS_SCOPES_H
#define CLF_SYMBOLS_SCOPES_H

#include "symbols/definition.h"
#include "symbols/die_name.h"
#include "symbols/module.h"
#include "symbols/query.h"

/* A function, or one inlined copy of it. */
struct clf_scope {
    Dwarf_Die die;
    const char *name;       /* set by clf_scope_name */
    const char *defined_in; /* set by clf_scope_defined_in */
    const char *call_file;  /* in `outer`, or NULL */
    uint32_t call_line;
    uint32_t outer; /* what it is inlined into, or 0 */
    bool is_noted;  /* its first line is among the profile's sources */
};

struct clf_scopes {
    struct clf_scope *items; /* the first is unused */
    uint32_t count;
    struct clf_die_names names;
    struct clf_definitions definitions;
};

/* Gives each query its scope, file and line, as far as the module's DWARF tells them. */
void clf_scopes_init(struct clf_scopes *scopes, struct clf_module *module,
                     struct clf_query *queries, size_t count);
void clf_scopes_deinit(struct clf_scopes *scopes);

/* Returns NULL if DWARF gives it no name. */
const char *clf_scope_name(struct clf_scopes *scopes, uint32_t scope);

/* As in clf_frame. */
const char *clf_scope_defined_in(struct clf_scopes *scopes, uint32_t scope);

#endif
