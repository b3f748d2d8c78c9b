/* What /proc says of a worker's thread in the middle of a turn. */
#ifndef CLF_FORMATS_FLIGHT_ACTIVITY_H
#define CLF_FORMATS_FLIGHT_ACTIVITY_H

#include "formats/flight/file.h"

/* Fills in `activity`, `cpu` and `switches`, as far as they can be read. `process` is a directory
 * of /proc, such as "self". */
void clf__flight_read_activity(const char *process, uint32_t tid,
                               struct clf_flight_sighting *sighting);

#endif
