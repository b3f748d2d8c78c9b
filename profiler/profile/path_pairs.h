/* Finds which file of one recording is which of another, when they were built in different
 * directories. A zeroed set is empty: add both sides' paths, then pair them. */
#ifndef CLF_PROFILE_PATH_PAIRS_H
#define CLF_PROFILE_PATH_PAIRS_H

#include "base/intern.h"
#include "profile/sides.h"

struct clf_paired_path {
    const char *spelling; /* the first that it was added with */
    const char *clean;
    bool is_on[CLF_SIDES];
    uint32_t same_as; /* the number of the path that stands for it, which may be its own */
};

struct clf_path_pairs {
    struct clf_paired_path *paths;
    uint32_t count;
    struct clf_intern spellings, cleaned;
    uint32_t *path_of_spelling;
};

/* Returns the path's number. Adding it again, at any time, only looks it up. */
uint32_t clf_path_pairs_add(struct clf_path_pairs *pairs, int side, const char *path);

/* A path that both sides have is one file. The others pair by how they end. */
void clf_path_pairs_match(struct clf_path_pairs *pairs);

/* Whether only `side` has the path, and it has no pair yet. */
bool clf_path_is_single(const struct clf_path_pairs *pairs, uint32_t path, int side);

/* Makes `path` the same file as `leader`, which stands for both. */
void clf_path_pairs_join(struct clf_path_pairs *pairs, uint32_t path, uint32_t leader);

void clf_path_pairs_deinit(struct clf_path_pairs *pairs);

#endif
