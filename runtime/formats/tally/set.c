#include "formats/tally/set.h"

#include <string.h>
#include <sys/mman.h>

#define FIRST_CAPACITY (1 << 16)
#define FIRST_SLOT_COUNT 1024

void *clf__map_zeroes(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static size_t entry_size(size_t key_size)
{
    return sizeof(struct clf_set_entry) + ((key_size + 7) & ~(size_t)7);
}

static struct clf_set_entry *entry_at(const struct clf_set *set, size_t offset)
{
    return (struct clf_set_entry *)(set->entries + offset);
}

struct clf_set_entry *clf__set_next(const struct clf_set *set, const struct clf_set_entry *entry)
{
    size_t offset =
        entry ? (size_t)((const char *)entry - set->entries) + entry_size(entry->size) : 0;
    return offset < set->used ? entry_at(set, offset) : NULL;
}

static uint32_t hash(const char *key, size_t size)
{
    uint64_t sum = size;
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, key + at, sizeof word);
        else
            memcpy(&word, key + at, size - at);
        sum = (sum ^ sum >> 32 ^ word) * 0x9e3779b97f4a7c15;
    }
    return (uint32_t)(sum >> 32);
}

/* The key's slot, or the free one where it belongs. */
static uint32_t *find_slot(const struct clf_set *set, const void *key, size_t size)
{
    for (uint32_t i = hash(key, size);; i++) {
        uint32_t *slot = &set->slots[i & (set->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const struct clf_set_entry *entry = entry_at(set, *slot - 1);
        if (entry->size == size && memcmp(entry->key, key, size) == 0)
            return slot;
    }
}

static bool grow_index(struct clf_set *set)
{
    uint32_t count = set->slots ? 2 * set->slot_count : FIRST_SLOT_COUNT;
    uint32_t *slots = clf__map_zeroes(count * sizeof *slots);
    if (!slots)
        return false;
    if (set->slots)
        munmap(set->slots, set->slot_count * sizeof *slots);
    set->slots = slots;
    set->slot_count = count;
    for (struct clf_set_entry *entry = NULL; (entry = clf__set_next(set, entry));)
        *find_slot(set, entry->key, entry->size) = (uint32_t)((char *)entry - set->entries) + 1;
    return true;
}

static bool make_room(struct clf_set *set, size_t more)
{
    size_t capacity = set->entries ? set->capacity : FIRST_CAPACITY;
    while (capacity < set->used + more)
        capacity *= 2;
    if (capacity == set->capacity)
        return true;
    if (capacity > set->limit)
        return false;
    void *entries = set->entries ? mremap(set->entries, set->capacity, capacity, MREMAP_MAYMOVE)
                                 : clf__map_zeroes(capacity);
    if (!entries || entries == MAP_FAILED)
        return false;
    set->entries = entries;
    set->capacity = capacity;
    return true;
}

struct clf_set_entry *clf__set_add(struct clf_set *set, const void *key, size_t size)
{
    uint32_t found = set->slots ? *find_slot(set, key, size) : 0;
    if (found)
        return entry_at(set, found - 1);
    if (!make_room(set, entry_size(size)) ||
        ((!set->slots || set->count >= set->slot_count / 2) && !grow_index(set)))
        return NULL;
    *find_slot(set, key, size) = (uint32_t)set->used + 1;
    struct clf_set_entry *entry = entry_at(set, set->used);
    *entry = (struct clf_set_entry){.size = (uint32_t)size, .number = ++set->count};
    memcpy(entry->key, key, size);
    set->used += entry_size(size);
    return entry;
}

void clf__set_deinit(struct clf_set *set)
{
    if (set->entries)
        munmap(set->entries, set->capacity);
    if (set->slots)
        munmap(set->slots, set->slot_count * sizeof *set->slots);
}
