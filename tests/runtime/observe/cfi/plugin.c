/* Built twice, with code of the same size and frames of different sizes. */
#include "shapes.h"

void in_plugin(const struct call *next);

void in_plugin(const struct call *next)
{
    char bytes[FRAME_SIZE];
    __asm__ volatile("" : : "r"(bytes) : "memory");
    go_on(next);
    __asm__ volatile("" : : "r"(bytes) : "memory");
}
