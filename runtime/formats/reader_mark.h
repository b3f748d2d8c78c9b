/* How a read-write lock remembers its readers in one word, for dumps. */
#ifndef CLF_FORMATS_READER_MARK_H
#define CLF_FORMATS_READER_MARK_H

#include <stdint.h>

/* Scrambles a fiber's id, so that a sum of marks, some taken away, is one fiber's only if all the
 * others cancel. Addresses would not do, since records are reused. gdb's fibers.py agrees. */
static inline uint64_t clf__reader_mark(uint64_t id)
{
    for (int round = 0; round < 2; round++) {
        id *= UINT64_C(0x9e3779b97f4a7c15);
        id ^= id >> 32;
    }
    return id;
}

#endif
