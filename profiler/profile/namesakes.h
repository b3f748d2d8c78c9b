/* Tells apart namesakes, which are functions that share a name: those of different objects, and
 * static ones of different source files. A function is its symbol, its object and the file that
 * defines it. */
#ifndef CLF_PROFILE_NAMESAKES_H
#define CLF_PROFILE_NAMESAKES_H

#include "profile/view.h"

/* As in clf_frame. Two frames of one function have the same pointers. */
struct clf_origin {
    const char *object, *defined_in;
};

/* Gives the origin of each of the profile's frames, for the caller to free. A frame that lacks a
 * part takes it from the others of its name, if they agree. `paths` owns the files' names. */
struct clf_origin *clf_find_origins(const struct clf_profile *profile, struct clf_intern *paths);

/* Names each function by its symbol, and adds the file or object, in brackets, for every namesake
 * but the heaviest. An output format that has only names then agrees with the others. */
void clf_name_functions(struct clf_function *functions, uint32_t count, struct clf_intern *names);

/* The length of a name without such an addition. */
size_t clf_untagged_length(const char *name);

/* Whether `text` is the function's symbol or short for it, alone or with any addition that it could
 * be given. */
bool clf_is_name_of(const char *text, const struct clf_function *function);

#endif
