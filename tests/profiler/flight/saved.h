/* Writes a saved flight by hand, a chunk at a time. */
#ifndef CLF_TEST_FLIGHT_SAVED_H
#define CLF_TEST_FLIGHT_SAVED_H

#include "formats/flight/file.h"

#include <stddef.h>

extern struct saved {
    _Alignas(8) char bytes[16384];
    size_t size;
} saved;

/* Starts afresh. The header's magic and version are filled in. */
void begin_saved(struct clf_flight_file_header header);

/* Appends, and pads with zeros to eight bytes. */
void put(const void *part, size_t length);

/* `more` bytes of the chunk are still to be put. */
void put_chunk(uint32_t type, uint32_t number, const void *body, size_t length, size_t more);

/* Also leaves the file as a seed for the fuzz target. */
void end_saved(int64_t until);

#endif
