/* The only use of the network. libdw asks servers only through libdwfl, which we never call. */
#ifndef CLF_SYMBOLS_DEBUGINFOD_H
#define CLF_SYMBOLS_DEBUGINFOD_H

#include "profile/profile.h"

/* Asks the servers in $DEBUGINFOD_URLS for an "executable" or its "debuginfo". Returns the path of
 * the local copy, for the caller to free; or NULL. */
char *clf_debuginfod_fetch(const char *kind, const char *build_id, struct clf_profile *profile);

#endif
