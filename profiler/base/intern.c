#include "base/intern.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* FNV-1a, folded because only the low bits choose a slot. */
static uint64_t hash_bytes(const unsigned char *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    return hash ^ (hash >> 32);
}

static void double_slots(struct clf_intern *table)
{
    free(table->slots);
    table->slot_count = table->slot_count ? 2 * table->slot_count : 64;
    table->slots = clf_alloc(table->slot_count, sizeof *table->slots);
    size_t mask = table->slot_count - 1;
    for (uint32_t i = 0; i < table->count; i++) {
        size_t slot = table->entries[i].hash & mask;
        while (table->slots[slot])
            slot = (slot + 1) & mask;
        table->slots[slot] = i + 1;
    }
}

uint32_t clf_intern(struct clf_intern *table, const void *key, size_t size)
{
    if (table->count >= table->slot_count / 2)
        double_slots(table);

    uint64_t hash = hash_bytes(key, size);
    size_t mask = table->slot_count - 1;
    size_t slot = hash & mask;
    for (; table->slots[slot]; slot = (slot + 1) & mask) {
        const struct clf_intern_entry *entry = &table->entries[table->slots[slot] - 1];
        if (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0)
            return table->slots[slot] - 1;
    }

    table->entries = clf_grow(table->entries, table->count, sizeof *table->entries);
    table->entries[table->count] =
        (struct clf_intern_entry){memcpy(clf_alloc(1, size), key, size), size, hash};
    table->slots[slot] = ++table->count;
    return table->count - 1;
}

const char *clf_intern_string(struct clf_intern *table, const char *text)
{
    uint32_t number = clf_intern(table, text, strlen(text) + 1);
    return table->entries[number].key;
}

void clf_intern_deinit(struct clf_intern *table)
{
    for (uint32_t i = 0; i < table->count; i++)
        free(table->entries[i].key);
    free(table->entries);
    free(table->slots);
    *table = (struct clf_intern){0};
}
