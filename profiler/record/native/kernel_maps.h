/* Describes the running kernel and its modules, so that a reader can name kernel frames. */
#ifndef CLF_RECORD_NATIVE_KERNEL_MAPS_H
#define CLF_RECORD_NATIVE_KERNEL_MAPS_H

#include "record/native/writer.h"

void clf_describe_kernel(struct clf_writer *writer);

/* Lists the kernel among the objects that were hit, and keeps its symbols in the build-id cache. */
void clf_keep_kernel(struct clf_writer *writer);

#endif
