/* Transfers on character devices. Most are treated as pipes, but for some a call that does not
 * block would give another result than read does. */
#ifndef CLF_IO_DEVICE_H
#define CLF_IO_DEVICE_H

#include "io/ready.h"

/* Reads or writes once, waiting until it can. */
ssize_t clf__device_perform(struct clf_io_call *call, const struct clf_operation *operation);

#endif
