/* Tells why a read fell outside a sample's copy of the stack, for perf's unwinder and for ours. */
#ifndef CLF_UNWIND_OVERRUN_H
#define CLF_UNWIND_OVERRUN_H

#include "profile/profile.h"

#define CLF_SMALLEST_PAGE 4096

/* `distance` is from the stack pointer to the read. A wild pointer gives CLF_OVERRUN_NONE. */
static inline enum clf_overrun clf_overrun_of(uint64_t distance, uint64_t copied, uint64_t asked)
{
    enum {
        COPY_SLACK = 64,         /* a full copy may be trimmed to fit its record */
        LARGEST_FRAME = 8 << 20, /* a read farther away follows a wild pointer, not a big frame */
        LARGEST_COPY = 64000, /* from this size on, the record's 16-bit size field trims the copy */
    };
    if (distance > LARGEST_FRAME)
        return CLF_OVERRUN_NONE;
    if (copied + COPY_SLACK >= asked || copied >= LARGEST_COPY)
        return CLF_OVERRUN_FULL_COPY;
    return distance >= copied + CLF_SMALLEST_PAGE ? CLF_OVERRUN_HOLE : CLF_OVERRUN_TOP;
}

#endif
