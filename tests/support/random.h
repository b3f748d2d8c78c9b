/* Seeded randomness, so that a property test fails the same way twice. */
#ifndef CLF_TEST_RANDOM_H
#define CLF_TEST_RANDOM_H

#include <stdint.h>

/* Returns a number from 0 up to, but not including, `bound`. */
static inline unsigned random_below(uint64_t *seed, unsigned bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % bound;
}

#endif
