/* Operations on regular files. epoll cannot wait for those, so they run on the ring, or else on a
 * thread of the pool for files. */
#ifndef CLF_IO_FILE_H
#define CLF_IO_FILE_H

#include "io/operation.h"
#include "io/ready.h"

/* Returns its S_IFMT bits, or a negative error. */
int clf__file_type(int fd);

/* The caller has already called clf__descriptor_enter. */
ssize_t clf__file_perform(const struct clf_io_call *call, const struct clf_operation *operation);

/* Runs fn(arg) on the pool for files, unless the deadline has passed. `fn` returns a count or a
 * negative error, and so does this. */
ssize_t clf__on_pool(clf_fn *fn, const void *arg, clf_deadline deadline);

#endif
