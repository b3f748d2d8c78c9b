/* Numbers distinct byte strings 0, 1, 2... in order of arrival. A zeroed table is empty. */
#ifndef CLF_BASE_INTERN_H
#define CLF_BASE_INTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct clf_intern_entry {
    void *key; /* a copy that never moves, aligned to 8 */
    size_t size;
    uint64_t hash;
};

struct clf_intern {
    struct clf_intern_entry *entries;
    uint32_t count;
    uint64_t *slots; /* open addressing: the hash's high half, and the entry's number plus one */
    size_t slot_count;
    struct clf_intern_block *newest_block; /* keys are copied into a list of blocks */
    size_t block_room;                     /* bytes still free in the newest */
};

/* Returns the key's number; a new key gets the count that the table had before. */
uint32_t clf_intern(struct clf_intern *table, const void *key, size_t size);

/* As clf_intern for each key in turn, but their cache misses overlap. It sets each `hash`. */
void clf_intern_all(struct clf_intern *table, struct clf_intern_entry *keys, size_t count,
                    uint32_t *numbers);

/* Gives the number of a key that the table has, and adds none. */
bool clf_intern_find(const struct clf_intern *table, const void *key, size_t size,
                     uint32_t *number);

/* Returns the table's copy of `text`, so that equal strings are equal pointers. */
const char *clf_intern_string(struct clf_intern *table, const char *text);

/* Remembers some of one table's copies by their originals' addresses. A zeroed one is empty. */
struct clf_string_memo {
    const char *texts[1024], *copies[1024];
};

/* As clf_intern_string, for long strings that come often, and that stay unchanged for as long as
 * `memo` is used. NULL gives NULL. */
const char *clf_intern_again(struct clf_intern *table, struct clf_string_memo *memo,
                             const char *text);

void clf_intern_deinit(struct clf_intern *table);

#endif
