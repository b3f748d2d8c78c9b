/* A function's source, laid out for the text format and for the page: which lines to show, and
 * their text. Its lines may lie in several files, and each file is one part. */
#ifndef CLF_OUTPUT_LISTING_H
#define CLF_OUTPUT_LISTING_H

#include "profile/line_costs.h"
#include "symbols/source_files.h"

struct clf_listing_row {
    uint32_t line;
    char *text;                       /* not escaped; tabs are spaces. NULL without source */
    const struct clf_line_cost *cost; /* or NULL */
};

struct clf_listing_part {
    const char *path; /* NULL for the code that has no line, which is one row */
    enum clf_source_state state;
    char *remark;
    struct clf_listing_row *rows; /* in order; lines far from any sample are left out */
    size_t row_count;
    uint64_t period; /* of its heaviest line */
};

struct clf_listing {
    struct clf_listing_part *parts; /* heaviest first */
    size_t part_count;
};

/* Whether to read a file that only a pprof or text input names. */
enum clf_listing_trust {
    CLF_TRUST_DEBUG_INFO,
    CLF_TRUST_INPUT,
};

void clf_listing_init(struct clf_listing *listing, const struct clf_view *view,
                      const struct clf_line_costs *costs, uint32_t function,
                      struct clf_source_files *files, enum clf_listing_trust trust);
void clf_listing_deinit(struct clf_listing *listing);

#endif
