/* Reads the options structs of public calls, which may grow from one release to the next. */
#ifndef CLF_BASE_OPTIONS_H
#define CLF_BASE_OPTIONS_H

#include "base/compiler.h"

#include <string.h>

int clf__options_convert(void *ours, size_t our_size, const void *theirs, size_t their_size);

/* Copies the caller's options, which may be NULL, or a struct from an older or a newer release.
 * Fields that it lacks become zero. Returns 0, or -E2BIG if it sets a field that this release
 * lacks. */
static inline int clf__options_read(void *ours, size_t our_size, const void *theirs,
                                    size_t their_size)
{
    if (!theirs)
        memset(ours, 0, our_size);
    else if (CLF_LIKELY(their_size == our_size))
        memcpy(ours, theirs, our_size);
    else
        return clf__options_convert(ours, our_size, theirs, their_size);
    return 0;
}

/* Gives the caller as much of a result as its struct holds, and zeroes what ours lacks. */
void clf__result_write(void *theirs, size_t their_size, const void *ours, size_t our_size);

#endif
