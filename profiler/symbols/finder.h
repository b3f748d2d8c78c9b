/* Finds the files that a recording names, and their debug information; and names frames by them. */
#ifndef CLF_SYMBOLS_FINDER_H
#define CLF_SYMBOLS_FINDER_H

#include "base/error.h"
#include "profile/profile.h"
#include "symbols/object.h"

struct clf_search {
    const char *sysroot; /* or NULL: recorded paths are looked for under it */
    const char *const *debug_directories;
    size_t debug_directory_count;
    const char *kallsyms;     /* or NULL: this kernel's, if it is the recorded one */
    bool debuginfod;          /* nothing else uses the network */
    const char *const *roots; /* the functions that the user names as the starts of stacks */
    size_t root_count;
    /* If set, this alone finds an object's file. It returns a path to free, or NULL. */
    char *(*locate)(void *context, const char *path, const char *build_id);
    void *context;
};

struct clf_finder;

/* The finder keeps both pointers, and adds its warnings to the profile. The calling thread will
 * survive the truncation of a mapped file. */
struct clf_finder *clf_finder_create(const struct clf_search *search, struct clf_profile *profile);
void clf_finder_destroy(struct clf_finder *finder);

/* Fails if a file was written, or could not be read, while the finder had it mapped. */
bool clf_finder_is_intact(struct clf_finder *finder, struct clf_error *error);

const struct clf_search *clf_finder_search(const struct clf_finder *finder);

/* The recorded build of an object, with its code, opened once and owned by the finder; or NULL.
 * The strings are a frame's: interned in the profile, and `build_id` may be NULL. */
struct clf_object *clf_finder_object(struct clf_finder *finder, const char *path,
                                     const char *build_id);

/* That object's .debug_frame, from itself or its separate debug file; or NULL. It may be slow. */
Dwarf_CFI *clf_finder_debug_frame(struct clf_finder *finder, const char *path,
                                  const char *build_id);

/* The raw symbol around one of the object's own addresses, or NULL. It reads no DWARF. */
const char *clf_finder_symbol(struct clf_finder *finder, const char *path, const char *build_id,
                              uint64_t address);

/* The same as it is shown: demangled, and by its usual alias. */
const char *clf_finder_name(struct clf_finder *finder, const char *path, const char *build_id,
                            uint64_t address);

/* As clf_table_extent, in that object's symbols. */
bool clf_finder_extent(struct clf_finder *finder, const char *path, const char *build_id,
                       uint64_t address, struct clf_range *extent);

/* Expands every frame that has an object but no symbol into named frames, with files, lines and,
 * unless `plain`, inline frames. Lists each object that lacks symbols in the profile's `gaps`,
 * and warns of any that has been overwritten meanwhile: see truncation.h. */
void clf_symbolize(struct clf_finder *finder, bool plain);

#endif
