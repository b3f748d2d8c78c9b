/* pprof's profile.proto. */
#ifndef CLF_INPUT_PPROF_H
#define CLF_INPUT_PPROF_H

#include "input/reading.h"

/* A profile is held in memory whole, since its samples point into tables that may come last. */
#define CLF_PPROF_SIZE_MAX ((size_t)256 << 20)

bool clf_is_pprof(struct clf_cursor head);
bool clf_read_pprof(const struct clf_reading *reading, struct clf_error *error);

#endif
