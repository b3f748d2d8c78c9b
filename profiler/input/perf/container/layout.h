/* The fixed header at the start of a perf.data, which says where everything else lies.
 *
 * In a file it points to the events' attributes and to the records ("the data"). The records are
 * followed by a table that points to the features: sections that describe the machine, the objects
 * and the events. In pipe mode (`perf record -o -`) the header is only the magic number and its own
 * size. Records alone follow, and some of them carry the attributes and the features. */
#ifndef CLF_INPUT_PERF_CONTAINER_LAYOUT_H
#define CLF_INPUT_PERF_CONTAINER_LAYOUT_H

#include "base/cursor.h"
#include "input/perf/container/errors.h"

#define CLF_PERF_FEATURE_BITS 256

enum clf_perf_magic {
    CLF_PERF_MAGIC_NONE,
    CLF_PERF_MAGIC_SUPPORTED,
    CLF_PERF_MAGIC_BIG_ENDIAN,
    CLF_PERF_MAGIC_VERSION_1,
};

struct clf_perf_section {
    uint64_t offset, size;
};

struct clf_perf_layout {
    enum clf_perf_magic magic;
    bool is_pipe;
    bool is_cut; /* the input ends inside the header, after `bytes_present` */
    size_t bytes_present;
    uint64_t header_size, attr_entry_size;
    struct clf_perf_section attrs, data;
    uint64_t features[CLF_PERF_FEATURE_BITS / 64];
};

/* Takes the fields from an input's first bytes, without judging them. */
struct clf_perf_layout clf_perf_parse_layout(struct clf_cursor head);

/* Fails if the header is impossible, or of a kind that is not supported. */
bool clf_perf_check_layout(const struct clf_perf_layout *layout,
                           const struct clf_perf_errors *errors);

static inline bool clf_perf_has_feature(const struct clf_perf_layout *layout, unsigned feature)
{
    return layout->features[feature / 64] >> feature % 64 & 1;
}

/* perf writes the size of the data last, so it is zero if perf was killed or still runs. */
static inline bool clf_perf_is_unfinished(const struct clf_perf_layout *layout)
{
    return !layout->is_pipe && layout->data.size == 0;
}

static inline struct clf_perf_section clf_perf_next_section(struct clf_cursor *cursor)
{
    uint64_t offset = clf_cursor_u64(cursor);
    return (struct clf_perf_section){offset, clf_cursor_u64(cursor)};
}

static inline bool clf_perf_section_ends_by(struct clf_perf_section section, uint64_t end)
{
    return section.offset <= end && section.size <= end - section.offset;
}

#endif
