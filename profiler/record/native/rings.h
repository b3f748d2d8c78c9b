/* One ring buffer for each CPU, into which all events on that CPU write.
 *
 * A ring belongs to a dummy event of our own process. So it is sized before any target is touched,
 * and it does not hang up when one of the recorded threads ends. */
#ifndef CLF_RECORD_NATIVE_RINGS_H
#define CLF_RECORD_NATIVE_RINGS_H

#include "base/error.h"

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

#define CLF_LARGEST_RING ((size_t)4 << 20)

struct clf_ring {
    int cpu, fd;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;        /* of `data`; a power of two */
    uint64_t last_time; /* of the latest record taken from it */
};

struct clf_rings {
    struct clf_ring *all;
    size_t count;
};

/* Makes them as large as the limits on locked memory allow, up to CLF_LARGEST_RING. */
bool clf_rings_init(struct clf_rings *rings, struct clf_error *error);
void clf_rings_deinit(struct clf_rings *rings);

/* Empties the rings without reading them. */
void clf_rings_discard(const struct clf_rings *rings);

/* Copies bytes from a position in the ring's endless stream. */
void clf_ring_read(const struct clf_ring *ring, uint64_t position, void *to, size_t size);

#endif
