#include "base/intern.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_SIZE_MIN = 1 << 10,
    BLOCK_SIZE_MAX = 16 << 20,
};
/* A slot keeps the high half of the hash as a tag, to rule out most keys without reading them. */
#define TAG_MASK (UINT64_C(0xffffffff) << 32)

struct clf_intern_block {
    struct clf_intern_block *older;
    size_t size;
    char keys[];
};

static uint64_t mix(uint64_t a, uint64_t b)
{
    unsigned __int128 product =
        (unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xc2b2ae3d27d4eb4f);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Up to eight bytes. Loads that overlap are much faster than a copy of unknown size. */
static uint64_t load_short(const char *bytes, size_t size)
{
    uint32_t first, last;
    if (size < sizeof first)
        return size ? (uint8_t)bytes[0] | (uint64_t)(uint8_t)bytes[size / 2] << 8 |
                          (uint64_t)(uint8_t)bytes[size - 1] << 16
                    : 0;
    memcpy(&first, bytes, sizeof first);
    memcpy(&last, bytes + size - sizeof last, sizeof last);
    return (uint64_t)last << 32 | first;
}

/* Sixteen bytes a step, since most keys are whole stacks. */
static uint64_t hash_bytes(const char *bytes, size_t size)
{
    uint64_t hash = size, first, last = 0;
    const size_t word = sizeof first;
    for (; size > 2 * word; size -= 2 * word, bytes += 2 * word) {
        memcpy(&first, bytes, word);
        memcpy(&last, bytes + word, word);
        hash = mix(hash ^ first, last);
    }
    if (size > word) {
        memcpy(&first, bytes, word);
        memcpy(&last, bytes + size - word, word);
    } else {
        first = load_short(bytes, size);
    }
    return mix(mix(hash ^ first, last), hash);
}

static void grow_slots(struct clf_intern *table)
{
    free(table->slots);
    table->slot_count = table->slot_count ? 2 * table->slot_count : 64;
    /* A page from calloc would fault twice: when a probe reads it, and when it is first written. */
    table->slots = clf_resize(NULL, table->slot_count, sizeof *table->slots);
    memset(table->slots, 0, table->slot_count * sizeof *table->slots);
    for (uint32_t number = 0; number < table->count; number++) {
        uint64_t hash = table->entries[number].hash;
        size_t slot = hash & (table->slot_count - 1);
        while (table->slots[slot])
            slot = (slot + 1) & (table->slot_count - 1);
        table->slots[slot] = (hash & TAG_MASK) | (number + 1);
    }
}

static void *copy_key(struct clf_intern *table, const void *key, size_t size)
{
    size_t room = (size + 7) & ~(size_t)7;
    struct clf_intern_block *block = table->newest_block;
    if (!block || room > table->block_room) {
        size_t usual = !block                         ? BLOCK_SIZE_MIN
                       : block->size < BLOCK_SIZE_MAX ? 2 * block->size
                                                      : BLOCK_SIZE_MAX;
        table->block_room = room > usual ? room : usual;
        block = clf_resize(NULL, 1, sizeof *block + table->block_room);
        *block = (struct clf_intern_block){table->newest_block, table->block_room};
        table->newest_block = block;
    }
    char *copy = block->keys + block->size - table->block_room;
    table->block_room -= room;
    return size ? memcpy(copy, key, size) : copy;
}

/* Returns the key's slot, or the empty one where it would go. */
static inline size_t find_slot(const struct clf_intern *table, const void *key, size_t size,
                               uint64_t hash)
{
    size_t slot = hash & (table->slot_count - 1);
    for (; table->slots[slot]; slot = (slot + 1) & (table->slot_count - 1)) {
        uint32_t number = (uint32_t)table->slots[slot] - 1;
        if (((table->slots[slot] ^ hash) & TAG_MASK) == 0 && table->entries[number].size == size &&
            (size == 0 || memcmp(table->entries[number].key, key, size) == 0))
            break;
    }
    return slot;
}

bool clf_intern_find(const struct clf_intern *table, const void *key, size_t size, uint32_t *number)
{
    if (table->count == 0)
        return false;
    uint64_t found = table->slots[find_slot(table, key, size, hash_bytes(key, size))];
    *number = (uint32_t)found - 1;
    return found != 0;
}

static uint32_t intern(struct clf_intern *table, const void *key, size_t size, uint64_t hash)
{
    if (2 * (size_t)table->count >= table->slot_count)
        grow_slots(table);
    size_t slot = find_slot(table, key, size, hash);
    if (table->slots[slot])
        return (uint32_t)table->slots[slot] - 1;
    table->entries = clf_grow(table->entries, table->count, sizeof *table->entries);
    table->entries[table->count] =
        (struct clf_intern_entry){copy_key(table, key, size), size, hash};
    table->slots[slot] = (hash & TAG_MASK) | ++table->count;
    return table->count - 1;
}

uint32_t clf_intern(struct clf_intern *table, const void *key, size_t size)
{
    return intern(table, key, size, hash_bytes(key, size));
}

/* Returns the entry whose tag matches, and which so almost surely has the key; or NULL. */
static const struct clf_intern_entry *likely_entry(const struct clf_intern *table, uint64_t hash)
{
    size_t mask = table->slot_count - 1;
    for (size_t slot = hash & mask; table->slots[slot]; slot = (slot + 1) & mask)
        if (((table->slots[slot] ^ hash) & TAG_MASK) == 0)
            return &table->entries[(uint32_t)table->slots[slot] - 1];
    return NULL;
}

/* A look-up reads a slot, then an entry, then a key, and each may miss the cache. So one pass
 * prefetches the slots of all the keys, the next their entries, and the next the stored keys. */
void clf_intern_all(struct clf_intern *table, struct clf_intern_entry *keys, size_t count,
                    uint32_t *numbers)
{
    if (table->slot_count == 0)
        grow_slots(table);
    for (size_t i = 0; i < count; i++) {
        keys[i].hash = hash_bytes(keys[i].key, keys[i].size);
        __builtin_prefetch(&table->slots[keys[i].hash & (table->slot_count - 1)]);
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(likely_entry(table, keys[i].hash));
    for (size_t i = 0; i < count; i++) {
        const struct clf_intern_entry *entry = likely_entry(table, keys[i].hash);
        if (entry) {
            __builtin_prefetch(entry->key);
            __builtin_prefetch((const char *)entry->key + entry->size);
        }
    }
    for (size_t i = 0; i < count; i++)
        numbers[i] = intern(table, keys[i].key, keys[i].size, keys[i].hash);
}

const char *clf_intern_string(struct clf_intern *table, const char *text)
{
    uint32_t number = clf_intern(table, text, strlen(text) + 1);
    return table->entries[number].key;
}

const char *clf_intern_again(struct clf_intern *table, struct clf_string_memo *memo,
                             const char *text)
{
    size_t at = ((uintptr_t)text * UINT64_C(0x9e3779b97f4a7c15) >> 32) % CLF_COUNT_OF(memo->texts);
    if (text && memo->texts[at] != text) {
        memo->texts[at] = text;
        memo->copies[at] = clf_intern_string(table, text);
    }
    return text ? memo->copies[at] : NULL;
}

void clf_intern_deinit(struct clf_intern *table)
{
    for (struct clf_intern_block *block = table->newest_block, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    free(table->entries);
    free(table->slots);
    *table = (struct clf_intern){0};
}
