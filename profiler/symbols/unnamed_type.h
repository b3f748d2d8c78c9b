/* Names a type that has no name, such as a lambda's class, in a way that survives edits of the
 * source around it. A diff matches functions by name. */
#ifndef CLF_SYMBOLS_UNNAMED_TYPE_H
#define CLF_SYMBOLS_UNNAMED_TYPE_H

#include <elfutils/libdw.h>

/* "{lambda#2}" for the second lambda in `scope`, which may be NULL. Any other type is
 * "{unnamed Point}" after its typedef, or else "{unnamed#2}". For the caller to free. */
char *clf_unnamed_type_label(Dwarf_Die *type, Dwarf_Die *scope);

#endif
