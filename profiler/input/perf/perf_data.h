/* Reads perf.data into a profile, through three layers. Each includes only those before it:
 *
 *   container/  finds the sections, inflates the records, and puts them in order of time
 *   decode/     turns their bytes into plain structs, guided by the events' attributes
 *   convert/    builds the profile from those structs, and does not know where they came from
 *
 * header.h uses the first two to describe a recording without reading its samples. */
#ifndef CLF_INPUT_PERF_PERF_DATA_H
#define CLF_INPUT_PERF_PERF_DATA_H

#include "input/reading.h"

/* Also true of the kinds of perf.data that the reader refuses, so that it can say why. */
bool clf_is_perf_data(struct clf_cursor head);
bool clf_read_perf_data(const struct clf_reading *reading, struct clf_error *error);

#endif
