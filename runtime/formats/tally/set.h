/* Distinct byte strings, numbered from 1, in a bounded amount of memory. Signal-safe. */
#ifndef CLF_FORMATS_TALLY_SET_H
#define CLF_FORMATS_TALLY_SET_H

#include <clearfiber/base.h>

struct clf_set_entry {
    uint32_t size, number;
    uint64_t values[2]; /* for the caller's use; zero at first */
    uint64_t key[];
};

/* A set is empty if every field but `limit` is zero. */
struct clf_set {
    size_t limit; /* bytes of entries, a power of two. The index takes at most half as much again */
    char *entries;
    size_t used, capacity;
    uint32_t *slots; /* an entry's offset plus one, or 0 */
    uint32_t count, slot_count;
};

/* Returns the key's entry, which the next call may move; or NULL if it is new and has no room. */
struct clf_set_entry *clf__set_add(struct clf_set *set, const void *key, size_t size);

/* Iterates in order of number. Pass NULL to get the first entry; it returns NULL after the last. */
struct clf_set_entry *clf__set_next(const struct clf_set *set, const struct clf_set_entry *entry);

void clf__set_deinit(struct clf_set *set);

/* Zeroed memory for munmap to free, or NULL. */
void *clf__map_zeroes(size_t size);

#endif
