/* The steps by which a flight is read. A process or a core is first exported to the saved format,
 * so that all three sources share the rest. */
#ifndef CLF_TRACE_FLIGHT_PARTS_H
#define CLF_TRACE_FLIGHT_PARTS_H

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
