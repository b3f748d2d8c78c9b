/* Operations on regular files, which readiness cannot serve: on the ring, or else the pool. */
#ifndef CLF_IO_FILE_H
#define CLF_IO_FILE_H

#include "io/operation.h"
#include "io/ready.h"

/* Returns its S_IFMT bits, or a negative error. */
int clf__file_type(int fd);

/* The call has entered the descriptor. */
ssize_t clf__file_perform(const struct clf_io_call *call, const struct clf_operation *operation);

/* Runs a call that returns a count or a negative error on the pool, unless the deadline has passed.
 */
ssize_t clf__on_pool(clf_fn *fn, const void *arg, clf_deadline deadline);

#endif
