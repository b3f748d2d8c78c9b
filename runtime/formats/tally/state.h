/* What a tally holds: tally.c fills it, and pprof.c writes it. Texts, mappings and locations are
 * referred to by their numbers in the sets, and 0 means none. */
#ifndef CLF_FORMATS_TALLY_STATE_H
#define CLF_FORMATS_TALLY_STATE_H

#include "formats/tally/maps.h"
#include "formats/tally/set.h"
#include "formats/tally/tally.h"

#define CLF_TALLY_MAPPINGS_MAX 8192

/* These structs are compared byte by byte as keys of the sets, so they must have no padding. */
struct clf_tally_mapping {
    uint64_t start, end, offset;
    uint32_t path, build_id;
};

struct clf_tally_location {
    uint64_t address;
    uint32_t mapping;
    uint32_t name; /* only of a marker such as "[lost]", which has no address */
};

enum clf_tally_label {
    CLF_TALLY_LABEL,
    CLF_TALLY_THREAD,
    CLF_TALLY_REASON,
    CLF_TALLY_CUT,
    CLF_TALLY_LABELS
};

/* As a key, it is cut after its last location. Its entry's values are its count and its
 * nanoseconds. */
struct clf_tally_stack {
    uint32_t labels[CLF_TALLY_LABELS];
    uint32_t tid;
    uint32_t locations[CLF_TALLY_DEPTH_MAX + 2]; /* with a marker at each end */
};

struct clf_tally {
    const char *event;
    int64_t period, began_at, began_monotonic;
    struct clf_set texts, mappings, locations, stacks;

    /* The mappings as last seen, in order of address. */
    struct clf_tally_range {
        uintptr_t start, end, header;
        uint32_t mapping, build_id;
    } ranges[CLF_TALLY_MAPPINGS_MAX];
    size_t range_count, ranges_read;
    int64_t next_reread_at;

    struct clf_tally_stack stack;
    struct clf_maps_buffers maps;
    uint8_t output[1 << 16];
};

/* Rereads the mappings if any location lacks one. Call it before writing. */
void clf__tally_reread_if_unmapped(struct clf_tally *tally);

/* The number of the mapping that held `address` when they were last read, or 0. */
uint32_t clf__tally_known_mapping(const struct clf_tally *tally, uintptr_t address);

#endif
