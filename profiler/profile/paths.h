/* Turns a profile's stacks into a view's paths: filtered, grouped and named. For view.c alone. */
#ifndef CLF_PROFILE_PATHS_H
#define CLF_PROFILE_PATHS_H

#include "profile/view.h"

/* Fills all of the view but its functions' weights. */
void clf_view_add_paths(struct clf_view *view);

#endif
