/* Shortens C++ and Rust names to what tells them apart. Each starts with all its details hidden,
 * as std::vector::push_back. Where several then read alike, the first detail in which they differ
 * is shown, as in std::vector<int>::push_back, and so on until none do. */
#ifndef CLF_PROFILE_SHORT_NAMES_H
#define CLF_PROFILE_SHORT_NAMES_H

#include "base/intern.h"

/* Where text was cut to fit. In a name that the user gives, it stands for any text. */
#define CLF_CUT_MARK "\u2026"

struct clf_name {
    const char *full;
    bool stays_whole;      /* it is no function's, but no short name may read like it */
    const char *shortened; /* the result: `full` itself, or a string of `strings` */
};

/* Two of the results are equal only if their full names are. Their order does not matter. */
void clf_shorten_names(struct clf_name *names, size_t count, struct clf_intern *strings);

/* Whether `text` is `full` with any of its details hidden, whichever names it was shortened among.
 * The text may also have cut marks, and bytes written as \xNN. */
bool clf_is_short_for(const char *text, const char *full);

/* The same, but with nothing hidden: for the name of a thread, a label or an object. */
bool clf_is_cut_from(const char *text, const char *full);

/* The rest of a name after its first scope, for where there is no room for it all; or NULL if that
 * would not tell what it is, as "operator()" does not. */
const char *clf_without_outer_scope(const char *name);

#endif
