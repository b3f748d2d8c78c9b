/* A process's mappings at one moment of a recording. */
#ifndef CLF_UNWIND_SPACE_H
#define CLF_UNWIND_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct clf_mapping {
    uint64_t start, end;
    uint64_t offset;             /* of `start`, as a frame's offset is counted */
    const char *path, *build_id; /* as a frame's `object` and `build_id`, and interned */
    bool is_executable;
};

/* A zeroed space is empty. */
struct clf_space {
    struct clf_mapping *mappings; /* sorted, and not overlapping */
    size_t count, capacity;
    /* A version number. While two spaces, or one space at two times, have the same number, an
     * address that is mapped in both has the same mapping in both. So it can be a cache's key, for
     * mapped addresses only. */
    uint32_t layout;
    bool shares_layout;
};

/* Whether it is anonymous or shared memory, so that any code in it was made at run time. */
bool clf_mapping_has_no_file(const struct clf_mapping *mapping);

/* A later mapping splits or replaces what it overlaps. */
void clf_space_map(struct clf_space *space, const struct clf_mapping *mapping);

/* For a fork. `to` is replaced. */
void clf_space_copy(struct clf_space *to, struct clf_space *from);

/* For an exec, and to free it. */
void clf_space_clear(struct clf_space *space);

/* Whether any address from `start` up to `end` is executable. */
bool clf_space_has_code(const struct clf_space *space, uint64_t start, uint64_t end);

const struct clf_mapping *clf_space_find(const struct clf_space *space, uint64_t address);

#endif
