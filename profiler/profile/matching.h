/* Decides which function of one view is which of another, and gives both views one list of rows.
 * Nothing here depends on a function's rank, on the name that it is shown by, on the directory that
 * it was built in, or on a thread's id. Where one side cannot tell some functions apart, they share
 * a row on both. */
#ifndef CLF_PROFILE_MATCHING_H
#define CLF_PROFILE_MATCHING_H

#include "profile/object_pairs.h"
#include "profile/view.h"

/* With an object's name, the row of all its nameless functions where those cannot be matched. */
#define CLF_NO_NAME "[no name]"

/* One of a side's own functions. */
struct clf_match {
    uint32_t row;
    uint32_t object;  /* from clf_object_of */
    bool is_nameless; /* it lacks what the view is by: a name, a line, a file or a label */
    bool is_pooled;   /* its address means nothing on the other side, so its row is its object's */
};

struct clf_matching {
    /* The views as given, but with the same functions in each: the rows. Only `functions` and
     * `function_at` are their own, and a location's `function` is still the given view's. */
    struct clf_view views[CLF_SIDES];
    struct clf_match *matches[CLF_SIDES];
    struct clf_object_pairs objects;
    struct clf_intern names;
};

void clf_matching_init(struct clf_matching *matching,
                       const struct clf_view *const views[CLF_SIDES]);
void clf_matching_deinit(struct clf_matching *matching);

/* The name under which a thread of either side is matched, from its title. For the caller to free.
 */
char *clf_matching_thread_name(const struct clf_matching *matching, const char *title);

#endif
