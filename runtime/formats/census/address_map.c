#include "formats/census/address_map.h"

#include <stdbool.h>
#include <stdlib.h>

static uint32_t *slot_of(const struct clf_address_map *map, uint64_t address)
{
    for (size_t index = (address * UINT64_C(0x9e3779b97f4a7c15)) >> 32;; index++) {
        uint32_t *slot = &map->slots[index & (map->slot_count - 1)];
        if (*slot == 0 || map->addresses[*slot - 1] == address)
            return slot;
    }
}

static bool grow(struct clf_address_map *map)
{
    size_t slot_count = map->slot_count ? 4 * map->slot_count : 64;
    uint64_t *addresses = realloc(map->addresses, slot_count / 2 * sizeof *addresses);
    if (!addresses)
        return false;
    map->addresses = addresses;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    for (uint32_t i = 0; i < map->count; i++)
        *slot_of(map, addresses[i]) = i + 1;
    return true;
}

uint32_t clf__address_map_find(const struct clf_address_map *map, uint64_t address)
{
    return map->count ? *slot_of(map, address) - 1 : CLF_NO_INDEX;
}

uint32_t clf__address_map_add(struct clf_address_map *map, uint64_t address)
{
    if (map->count == map->slot_count / 2 && !grow(map))
        return CLF_NO_INDEX;
    uint32_t *slot = slot_of(map, address);
    if (*slot == 0) {
        map->addresses[map->count] = address;
        *slot = ++map->count;
    }
    return *slot - 1;
}

void clf__address_map_deinit(struct clf_address_map *map)
{
    free(map->addresses);
    free(map->slots);
}
