#include "saved.h"

#include "support/seed.h"

#include <string.h>

struct saved saved;

static size_t padded(size_t length)
{
    return (length + 7) / 8 * 8;
}

void begin_saved(struct clf_flight_file_header header)
{
    header.version = CLF_FLIGHT_VERSION;
    memcpy(header.magic, CLF_FLIGHT_MAGIC, sizeof header.magic);
    memset(&saved, 0, sizeof saved);
    put(&header, sizeof header);
}

void put(const void *part, size_t length)
{
    assert_true(saved.size + padded(length) < sizeof saved.bytes);
    memcpy(saved.bytes + saved.size, part, length);
    saved.size += padded(length);
}

void put_chunk(uint32_t type, uint32_t number, const void *body, size_t length, size_t more)
{
    put(&(struct clf_flight_chunk){type, number, padded(length) + more},
        sizeof(struct clf_flight_chunk));
    put(body, length);
}

void end_saved(int64_t until)
{
    put_chunk(CLF_CHUNK_END, 0, &(struct clf_flight_end_chunk){.until = until},
              sizeof(struct clf_flight_end_chunk), 0);
    uint64_t sum = clf__flight_checksum(0, saved.bytes, saved.size - sizeof sum);
    memcpy(saved.bytes + saved.size - sizeof sum, &sum, sizeof sum);
    leave_seed("flight", saved.bytes, saved.size);
}
