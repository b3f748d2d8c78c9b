/* Finds which program or library of one recording is which of another, though it may have moved,
 * or have a new version or name. */
#ifndef CLF_PROFILE_OBJECT_PAIRS_H
#define CLF_PROFILE_OBJECT_PAIRS_H

#include "profile/path_pairs.h"
#include "profile/profile.h"

/* What one side's frames tell of an object. */
struct clf_object_facts {
    const char *build_id; /* or NULL */
    bool has_ranges;      /* its nameless frames know where their functions begin */
    bool has_names, has_lines, has_inlined;
    bool is_kernel;
};

struct clf_object_pairs {
    struct clf_path_pairs paths;
    /* By the number of the path that stands for the object. */
    struct clf_object_facts *facts[CLF_SIDES];
};

void clf_object_pairs_init(struct clf_object_pairs *objects,
                           const struct clf_profile *const profiles[CLF_SIDES]);
void clf_object_pairs_deinit(struct clf_object_pairs *objects);

/* The number of the path that stands for a frame's object, or CLF_NO_OBJECT. An input of names
 * alone gives a nameless frame's object in its symbol. Either string may be NULL. */
#define CLF_NO_OBJECT UINT32_MAX
uint32_t clf_object_of(struct clf_object_pairs *objects, int side, const char *object,
                       const char *symbol);

/* Where the address begins in a symbol that only stands in for a name, such as libz.so+0x1234 or
 * 0x1234; or NULL for any other. */
const char *clf_address_in(const char *symbol);

#endif
