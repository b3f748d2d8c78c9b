/* A saved flight recording: a header, and then chunks, of which the last is END. All numbers are
 * little-endian. A chunk is a struct below, and then what its comment says, padded with zeros to a
 * multiple of 8 bytes. Texts end in a zero. */
#ifndef CLF_FORMATS_FLIGHT_FILE_H
#define CLF_FORMATS_FLIGHT_FILE_H

#include "formats/flight/state.h"

#include <stddef.h>
#include <string.h>

#define CLF_FLIGHT_MAGIC "CLFLIGHT"

struct clf_flight_file_header {
    char magic[8];
    uint32_t version, pid;
    int64_t started_at, wall_offset;
};

enum clf_flight_chunk_type {
    CLF_CHUNK_RECORDS = 1,
    CLF_CHUNK_SIGHTING,
    CLF_CHUNK_PLACE,
    CLF_CHUNK_LABEL,
    CLF_CHUNK_REASON,
    CLF_CHUNK_MAPPING,
    CLF_CHUNK_PROGRAM, /* only a text: its path */
    CLF_CHUNK_END,
};

struct clf_flight_chunk {
    uint32_t type;
    uint32_t number; /* of a place, a label or a reason; the last two have only a text */
    uint64_t size;   /* of what follows, with the padding */
};

/* Then records. A ring may have several such chunks, each of which goes on from the last. */
struct clf_flight_records_chunk {
    uint64_t serial;
    struct clf_flight_thread thread;
    uint64_t overwritten; /* how many that were wanted are missing just before these */
};

/* A turn that was going on. */
struct clf_flight_sighting {
    struct clf_flight_thread thread;
    int64_t time; /* if it was seen on the way, and may have ended; or 0, at the end */
    uint64_t fiber, function;
    int64_t cpu; /* with `switches`, as in a USAGE record; or 0 if they are unknown */
    uint64_t switches;
    uint32_t label;
    uint32_t activity; /* enum clf_flight_activity */
    struct clf_flight_stack stack;
};

/* Of code. Then two texts: the file's path, and its build-id in hex. Either may be empty. */
struct clf_flight_mapping_chunk {
    uint64_t start, end, offset;
};

struct clf_flight_end_chunk {
    int64_t from;      /* earlier records were not wanted, though there may be a few */
    int64_t until;     /* or 0 if that is unknown */
    uint64_t checksum; /* of the whole file up to this field */
};

/* `size` is a multiple of 8. Any change to one word changes the sum. */
static inline uint64_t clf__flight_checksum(uint64_t sum, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += sizeof sum) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + i, sizeof word);
        sum = ((sum << 23 | sum >> 41) ^ word) * 0x9e3779b97f4a7c15;
    }
    return sum;
}

#endif
