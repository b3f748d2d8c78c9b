/* How a read-write lock records its readers in one word, so that a dump can name a sole reader.
 * Each reader adds its *mark* to the word when it locks, and subtracts it when it unlocks. */
#ifndef CLF_FORMATS_READER_MARK_H
#define CLF_FORMATS_READER_MARK_H

#include <stdint.h>

/* A fiber's mark is a hash of its id, so that the sum of several marks is unlikely to equal one
 * fiber's. Its address would not do, since records are reused. The gdb extension's fibers.py must
 * compute the same hash. */
static inline uint64_t clf__reader_mark(uint64_t id)
{
    for (int round = 0; round < 2; round++) {
        id *= UINT64_C(0x9e3779b97f4a7c15);
        id ^= id >> 32;
    }
    return id;
}

#endif
