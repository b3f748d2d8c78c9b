/* The CPU profiles of gperftools. */
#ifndef CLF_INPUT_GPERFTOOLS_H
#define CLF_INPUT_GPERFTOOLS_H

#include "input/reading.h"

bool clf_is_gperftools(struct clf_cursor head);
bool clf_read_gperftools(const struct clf_reading *reading, struct clf_error *error);

#endif
