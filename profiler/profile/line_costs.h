/* What each source line of each function of a view costs.
 *
 * A line that calls a function, inlined or not, has that function's samples in its total but not in
 * its self. So a function's lines add up to its self. A sample counts once in a line's total,
 * however often the line is on its stack. */
#ifndef CLF_PROFILE_LINE_COSTS_H
#define CLF_PROFILE_LINE_COSTS_H

#include "profile/view.h"

struct clf_line_cost {
    uint32_t function;
    uint32_t line;    /* 0 for all of the function's code that has none */
    const char *file; /* NULL with line 0. The ways to spell one path are one pointer */
    struct clf_weight self, total;
};

struct clf_line_costs {
    struct clf_line_cost *lines; /* sorted by function, file and line */
    uint32_t count;
    uint32_t *first_of; /* for each function and one more: the index of its first line */
    uint32_t *line_at;  /* for each of the view's locations: the index of its line */
};

void clf_line_costs_init(struct clf_line_costs *costs, const struct clf_view *view);
void clf_line_costs_deinit(struct clf_line_costs *costs);

#endif
