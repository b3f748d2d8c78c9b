/* Annotations for ThreadSanitizer, which does not instrument the library, and so must be told what
 * its synchronisation orders. All that a caller did before a release on an address happens before
 * any later acquire on that address. */
#ifndef CLF_BASE_RACE_H
#define CLF_BASE_RACE_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

__attribute__((weak, visibility("default"))) void __tsan_acquire(void *address);
__attribute__((weak, visibility("default"))) void __tsan_release(void *address);

static inline bool clf__race_is_watched(void)
{
    return CLF_UNLIKELY(__tsan_acquire != NULL);
}

static inline void clf__race_release(void *address)
{
    if (clf__race_is_watched())
        __tsan_release(address);
}

static inline void clf__race_acquire(void *address)
{
    if (clf__race_is_watched())
        __tsan_acquire(address);
}

/* Acquires unless `result` is an error, and returns it. */
static inline int clf__race_acquire_on_success(void *address, int result)
{
    if (clf__race_is_watched() && result >= 0)
        __tsan_acquire(address);
    return result;
}

#endif
