/* A program's dump of its own fibers. */
#ifndef CLEARFIBER_DUMP_H
#define CLEARFIBER_DUMP_H

#include <clearfiber/base.h>

/* Writes what `clearfiber dump` would show to `fd`, without files, lines or inline frames. Any
 * fiber or thread may call it, and its thread blocks meanwhile; the others go on. Not signal-safe.
 * Returns 0, the error of writing, -ENOMEM, -CLF_EMAPLIMIT, or -EPERM if a sandbox forbids
 * process_vm_readv. */
CLF_API int clf_dump(int fd);

enum {
    CLF_DUMP_BY_WORKER = 1 << 0, /* as `clearfiber dump --by-worker` */
};

/* The same, with flags. Returns -EINVAL for one that is unknown. */
CLF_API int clf_dump_with(int fd, uint32_t flags);

#endif
