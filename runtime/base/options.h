/* Reads the options structs of public calls, which may grow from one release to the next. */
#ifndef CLF_BASE_OPTIONS_H
#define CLF_BASE_OPTIONS_H

#include "base/compiler.h"

#include <string.h>

int clf__options_convert(void *ours, size_t our_size, const void *theirs, size_t their_size);

/* Copies a caller's options, whose struct may be older or newer than ours, or NULL.
 * Returns 0, or -E2BIG if it sets a field that we lack. */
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

#endif
