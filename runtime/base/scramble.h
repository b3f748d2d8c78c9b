/* Chance without state, for sampling. */
#ifndef CLF_BASE_SCRAMBLE_H
#define CLF_BASE_SCRAMBLE_H

#include <stdint.h>

/* SplitMix64's output function: consecutive numbers give unrelated ones. */
static inline uint64_t clf__scramble(uint64_t number)
{
    number *= 0x9e3779b97f4a7c15U;
    number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9U;
    number = (number ^ number >> 27) * 0x94d049bb133111ebU;
    return number ^ number >> 31;
}

#endif
