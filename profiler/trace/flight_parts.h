/* The steps by which a flight is read. A process or a core is first exported to the saved format,
 * so that all three sources share the rest. */
#ifndef CLF_TRACE_FLIGHT_PARTS_H
#define CLF_TRACE_FLIGHT_PARTS_H

#include "base/memory.h"
#include "formats/census/address_map.h"
#include "formats/flight/file.h"
#include "trace/flight.h"

/* A ring's events, before they are merged with the others'. */
struct clf_flight_strand {
    struct clf_flight_thread thread;
    struct clf_flight_event *events;
    size_t count, capacity;
    uint64_t overwritten;
};

/* A place before it is named. */
struct clf_flight_addresses {
    uint64_t frames[CLF_FLIGHT_DEPTH]; /* each inside its instruction; then zeros */
    bool is_of_park;                   /* so its innermost function is the library's */
};

/* As clf__address_map_add, but it cannot fail. */
static inline uint32_t clf_flight_number(struct clf_address_map *map, uint64_t key)
{
    uint32_t number = clf__address_map_add(map, key);
    if (number == CLF_NO_INDEX)
        clf_out_of_memory();
    return number;
}

/* flight_rings.c */

void clf_strand_reserve(struct clf_flight_strand *strand, size_t more);

/* The first or the last event that begins or ends a turn; or NULL. */
const struct clf_flight_event *clf_strand_turn_event(const struct clf_flight_strand *strand,
                                                     bool is_last);

/* For a turn that began before the strand did. It is taken to begin as late as it can have. */
void clf_strand_prepend_run(struct clf_flight_strand *strand, const struct clf_flight *flight,
                            uint64_t fiber, uint32_t label, uint32_t function);

/* Sorts the flight's `ring_count` strands, and makes its rings from them. Until then, its
 * `whole_from` takes no account of what was overwritten. */
void clf_flight_describe_rings(struct clf_flight *flight, struct clf_flight_strand *strands);

/* flight_parse.c. It fills in a flight whose `source` and `search` are set. `name` is for messages.
 */
bool clf_flight_parse(struct clf_flight *flight, const void *bytes, size_t size, const char *name,
                      struct clf_error *error);

/* flight_merge.c. It makes the flight's events from one strand for each of its rings, and puts
 * each fiber's in the order that flight.h promises. */
void clf_flight_merge(struct clf_flight *flight, const struct clf_flight_strand *strands);

/* flight_places.c. It makes the flight's `place_count` places. */
void clf_flight_name_places(struct clf_flight *flight, const struct clf_flight_addresses *addresses,
                            const struct clf_space *space);

/* flight_target.c */
bool clf_flight_read_core(struct clf_flight *flight, const char *path, const char *executable,
                          struct clf_error *error);

#endif
