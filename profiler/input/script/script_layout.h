/* Which fields a `perf script` text has. Its lines are judged against this, so that perf's own
 * messages, which land among them, are not taken for samples. */
#ifndef CLF_INPUT_SCRIPT_SCRIPT_LAYOUT_H
#define CLF_INPUT_SCRIPT_SCRIPT_LAYOUT_H

#include "base/cursor.h"
#include "input/script/script_line.h"

/* A zeroed one is unknown, and demands nothing. */
struct clf_script_layout {
    bool has_names, has_ids, has_times, has_periods, has_events;
    bool has_lone_frames; /* in the headings */
    bool has_tabs;        /* before the frames of call graphs */
    bool lacks_objects;
};

/* Learns the layout from an input's head. */
struct clf_script_layout clf_find_script_layout(struct clf_cursor head);

/* Whether the line has the fields that the layout's headings have. */
bool clf_fits_script_layout(const struct clf_script_layout *layout,
                            const struct clf_script_heading *heading);

#endif
