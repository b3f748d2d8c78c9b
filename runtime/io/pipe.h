/* Transfers on what is neither a socket nor a file: pipes, terminals, eventfds and the like. */
#ifndef CLF_IO_PIPE_H
#define CLF_IO_PIPE_H

#include "io/operation.h"
#include "io/ready.h"

/* Reads or writes once, waiting until it can. */
ssize_t clf__pipe_perform(struct clf_io_call *call, struct clf_operation operation);

/* Returns the flags as they were, or a negative error. */
int clf__set_nonblocking(int fd);

#endif
