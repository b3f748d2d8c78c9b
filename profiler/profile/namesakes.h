/* Tells apart functions that share a name: those of different objects, and static ones of
 * different source files. */
#ifndef CLF_PROFILE_NAMESAKES_H
#define CLF_PROFILE_NAMESAKES_H

#include "profile/view.h"

/* For each of the profile's frames, the source file that sets its function apart from a namesake
 * in the same object, or NULL. For the caller to free. */
const char **clf_find_defining_files(const struct clf_profile *profile);

/* All but the heaviest of each name get their file or object in brackets, so that a format that
 * has only names agrees with the rest. */
void clf_rename_namesakes(struct clf_view *view);

#endif
