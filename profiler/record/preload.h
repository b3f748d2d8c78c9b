/* Puts a library that is installed with this command into the programs that it starts. */
#ifndef CLF_RECORD_PRELOAD_H
#define CLF_RECORD_PRELOAD_H

/* Looks from where this program is: installed, or in its build tree. Returns the file's real path,
 * for the caller to free, or NULL. */
char *clf_find_own_library(const char *soname);

/* Adds the library to our own environment, after whatever the user preloads. The loader cannot take
 * a path with a colon. */
void clf_preload(const char *library);

#endif
