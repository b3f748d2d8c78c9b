/* Tells apart namesakes, which are functions that share a name: those of different objects, and
 * static ones of different source files. */
#ifndef CLF_PROFILE_NAMESAKES_H
#define CLF_PROFILE_NAMESAKES_H

#include "profile/view.h"

/* For each of the profile's frames, the source file that sets its function apart from a namesake
 * in the same object, or NULL. For the caller to free. */
const char **clf_find_defining_files(const struct clf_profile *profile);

/* Adds the file or object, in brackets, to the name of every namesake but the heaviest. An output
 * format that has only names then agrees with the others. */
void clf_rename_namesakes(struct clf_view *view);

#endif
