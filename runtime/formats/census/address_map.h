/* Numbers distinct addresses 0, 1, 2... in order of arrival. A zeroed map is empty. */
#ifndef CLF_FORMATS_CENSUS_ADDRESS_MAP_H
#define CLF_FORMATS_CENSUS_ADDRESS_MAP_H

#include <stddef.h>
#include <stdint.h>

#define CLF_NO_INDEX UINT32_MAX

struct clf_address_map {
    uint64_t *addresses; /* indexed by number */
    uint32_t count;
    uint32_t *slots; /* the hash table: a number plus one, or 0 if empty */
    size_t slot_count;
};

/* Returns the address's number, or CLF_NO_INDEX if there is no memory for a new one. */
uint32_t clf__address_map_add(struct clf_address_map *map, uint64_t address);

/* Returns CLF_NO_INDEX if the map lacks it. */
uint32_t clf__address_map_find(const struct clf_address_map *map, uint64_t address);

void clf__address_map_deinit(struct clf_address_map *map);

#endif
