/* The profile's file, which several processes may share. For jobs only. */
#ifndef CLF_SAMPLER_FILE_H
#define CLF_SAMPLER_FILE_H

#include "formats/tally/tally.h"

/* These return 0 or a negative errno value. */
int clf__file_open(const char *path, bool appends);

/* Gives -EAGAIN if another process is writing: at once, or if `waits`, after some seconds. */
int clf__file_append(struct clf_tally *tally, bool waits);

void clf__file_close(void);

/* Absolute, if that could be had. */
const char *clf__file_path(void);

#endif
