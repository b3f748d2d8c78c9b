/* A temporary directory for recordings. Only its owner may enter it, since a recording can hold
 * copies of the program's stack. */
#ifndef CLF_RECORD_SCRATCH_H
#define CLF_RECORD_SCRATCH_H

#include "base/error.h"

/* Returns a path in the directory, for the caller to free, or NULL. The directory is made on
 * first use and removed, with its files, when the process exits. */
char *clf_scratch_path(const char *name, struct clf_error *error);

#endif
