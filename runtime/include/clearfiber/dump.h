/* A program's dump of its own fibers. */
#ifndef CLEARFIBER_DUMP_H
#define CLEARFIBER_DUMP_H

#include <clearfiber/base.h>

/* Writes what `clearfiber dump` would show to `fd`. Returns 0, or the error of writing. */
CLF_API int clf_dump(int fd);

#endif
