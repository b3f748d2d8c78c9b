/* `clearfiber dump`: a census of another process, with stacks by CFI and names from DWARF. */
#ifndef CLF_DUMP_DUMP_H
#define CLF_DUMP_DUMP_H

#include "dump/target.h"
#include "formats/census/census.h"
#include "symbols/finder.h"
#include "unwind/space.h"

struct clf_dump {
    struct clf_profile profile; /* its strings, frames and warnings */
    struct clf_search search;
    struct clf_finder *finder;
    struct clf_target target;
    struct clf_space space; /* its code */
    struct clf_census census;
    enum clf_root *site_roots; /* for each of the census's sites that ends a stack */
    uint64_t roots[2];         /* the return addresses in clf_fiber_root: plain, and labelled */
};

/* Takes `pid`, or if that is 0 `core`. `executable` may be NULL. Call deinit in any case. */
bool clf_dump_init(struct clf_dump *dump, pid_t pid, const char *core, const char *executable,
                   struct clf_search search, bool groups_by_worker, struct clf_error *error);
void clf_dump_deinit(struct clf_dump *dump);

/* Replaces C++ and Rust names with as much of them as tells them apart in this dump. */
void clf_dump_shorten_names(struct clf_dump *dump);

struct clf_dump_root {
    enum clf_root kind;
    const struct clf_code_name *name; /* NULL if there is none */
};

/* The root in which a fiber's stack ends. It is another library's if the fiber has moved to one of
 * that library's stacks. */
struct clf_dump_root clf_dump_root_of(const struct clf_dump *dump,
                                      const struct clf_census_task *fiber);

/* The steps of clf_dump_init. */

/* Opens the target, and finds its objects. It neither pauses a process nor reads any fiber. */
bool clf_dump_open(struct clf_dump *dump, pid_t pid, const char *core, const char *executable,
                   struct clf_search search, struct clf_error *error);

/* Finds the loaded objects, and reads the layout from the one that has our note. */
bool clf_dump_find_objects(struct clf_dump *dump, struct clf_error *error);

/* Reads every fiber and its stack, pausing a live process meanwhile. */
bool clf_dump_take_snapshot(struct clf_dump *dump, struct clf_error *error);

#endif
