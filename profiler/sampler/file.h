/* The profile's file, which several processes may share. Call these only in a job (exclusive.h). */
#ifndef CLF_SAMPLER_FILE_H
#define CLF_SAMPLER_FILE_H

#include "formats/tally/tally.h"

/* These return 0 or a negative errno value. */
int clf__file_open(const char *path, bool appends);

/* Returns -EAGAIN if another process is writing: at once, or after about ten seconds if `waits`. */
int clf__file_append(struct clf_tally *tally, bool waits);

void clf__file_close(void);

/* The file's path, which is absolute unless the working directory could not be read. */
const char *clf__file_path(void);

#endif
